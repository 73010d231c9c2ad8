// A search as it lives in the URL, and the request that it stands for.

import { timezone } from "../lib/format.js";
import { address, setAddress } from "../lib/router.js";
import { homeScope, scopeFields } from "../lib/scopes.js";
import { viewer } from "../lib/session.js";
import { SHARED_FILTERS, sharedFields } from "./more-filters.js";

/** In the URL each has an `s` before it, to keep it apart from the feed's. */
const FILTERS = ["least", ...Object.keys(SHARED_FILTERS)];

/** How much of a task is in the address. A proxy may refuse one of over 8 KB, and a character may take 9 bytes. */
const IN_ADDRESS = 800;
/** As in clew/model/limits.py. Only a task may be longer. */
export const LONGEST_QUERY = 8000;

/** Each switch in the URL, with its field in a request. */
export const SWITCHES = { graph: "graph", route: "route", answer: "synthesize" };

/** A switch that the URL leaves out is undefined: the router decides it, then the settings, as for an agent. */
export function readView(params) {
  const state = (name) => (params.has(name) ? !["0", "false", "off"].includes(params.get(name)) : undefined);
  const [written, whole] = [params.get("search") ?? "", history.state?.search];
  return {
    search: !written.trim() ? "" : whole && opening(whole) === written ? whole : written,
    task: state("task"),
    kinds: params.get("kinds")?.split(",").filter(Boolean) ?? [],
    sscope: params.get("sscope") || homeScope(),
    k: Number(params.get("k")) || viewer.search.limit,
    hops: Number(params.get("hops")) || undefined,
    filters: Object.fromEntries(FILTERS.map((name) => [name, params.get(`s${name}`) ?? ""])),
    ...Object.fromEntries(Object.keys(SWITCHES).map((name) => [name, state(name)])),
  };
}

export const isOn = (view, name) =>
  view[name] ?? ((name === "graph" && view.hops > 1) || viewer.search[SWITCHES[name]]);

const opening = (search) => search.slice(0, IN_ADDRESS).toWellFormed();

/** In place of the last. The feed's filters stay as they are. All of a long task is kept in the tab's history. */
export function writeView({ filters, search: whole, ...rest }) {
  const view = { search: rest.task ? opening(whole) : whole, ...rest };
  const prefixed = Object.fromEntries(FILTERS.map((name) => [`s${name}`, filters[name]]));
  const written = Object.entries({ ...view, ...prefixed, kinds: view.kinds.join(",") }).map(([name, value]) => [
    name,
    view.search ? (typeof value === "boolean" ? Number(value) : value) : undefined,
  ]);
  setAddress(address("/memories", Object.fromEntries([...new URLSearchParams(location.search), ...written])));
  history.replaceState({ ...history.state, search: whole }, "");
}

export function requestOf(view) {
  return {
    query: view.search,
    limit: view.k,
    kinds: view.kinds.length ? view.kinds : undefined,
    ...scopeFields(view.sscope),
    ...Object.fromEntries(Object.entries(SWITCHES).map(([name, field]) => [field, view[name]])),
    ...sharedFields(view.filters),
    min_relevance: view.filters.least ? Number(view.filters.least) : undefined,
    hops: view.hops,
    timezone,
    explain: true,
  };
}

export function taskOf(view) {
  const { namespaces: [namespace] = [viewer.namespace], pods: [pod] = [] } = scopeFields(view.sscope);
  return { query: view.search, limit: view.k, namespace, project: /^project:(.*)/s.exec(pod ?? "")?.[1] };
}
