// A search as it lives in the URL, and the request that it stands for.

import { timezone } from "../lib/format.js";
import { homeScope, scopeFields } from "../lib/scopes.js";
import { viewer } from "../lib/session.js";

/** Each switch in the URL, with its field in a request. */
export const SWITCHES = { graph: "graph", route: "route", answer: "synthesize" };

/** A switch that the URL leaves out is undefined: the router decides it, then the settings, as for an agent. */
export function readView(params) {
  const state = (name) => (params.has(name) ? !["0", "false", "off"].includes(params.get(name)) : undefined);
  return {
    search: params.get("search")?.trim() ? params.get("search") : "",
    kinds: params.get("kinds")?.split(",").filter(Boolean) ?? [],
    sscope: params.get("sscope") || homeScope(),
    k: Number(params.get("k")) || viewer.search.limit,
    ...Object.fromEntries(Object.keys(SWITCHES).map((name) => [name, state(name)])),
  };
}

export const isOn = (view, name) => view[name] ?? viewer.search[SWITCHES[name]];

/** The URL's fields with this view in place of the last. The feed's filters stay as they are. */
export function withView(params, view) {
  const written = Object.entries({ ...view, kinds: view.kinds.join(",") }).map(([name, value]) => [
    name,
    view.search ? (typeof value === "boolean" ? Number(value) : value) : undefined,
  ]);
  return Object.fromEntries([...params, ...written]);
}

export function requestOf(view) {
  return {
    query: view.search,
    limit: view.k,
    kinds: view.kinds.length ? view.kinds : undefined,
    ...scopeFields(view.sscope),
    ...Object.fromEntries(Object.entries(SWITCHES).map(([name, field]) => [field, view[name]])),
    timezone,
    explain: true,
  };
}
