// /graph: the map of the code, a directory of entities, one entity's neighbourhood, or the paths between two.

import { get } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { setTitle } from "../lib/format.js";
import { address, go } from "../lib/router.js";
import { namespaceChoices } from "../lib/scopes.js";
import { viewer } from "../lib/session.js";
import { codeLink, entityOnMap } from "../map/address.js";
import { fetchPlace, showPlace, viewOf } from "../map/place.js";
import { pageHeader, select } from "../ui/controls.js";
import { empty, loading, region } from "../ui/states.js";
import { directory } from "./directory.js";
import { explore } from "./explorer.js";
import { finder } from "./finder.js";

export async function graphPage(root, { params, signal, returning }) {
  const [entity, to] = [params.get("entity"), params.get("to")];
  let namespace = params.get("namespace") || viewer.namespace;
  const view = { ...viewOf(params), namespace };
  const wantsMap = !entity && params.get("view") !== "entities" && !params.has("type");
  setTitle("Graph");
  fill(root, loading());
  const [choices, { place, refusal, hasCode }] = await Promise.all([
    namespaceChoices(signal),
    wantsMap ? onMap(view, signal) : besideMap(namespace, signal),
  ]);
  const isLost = refusal && (view.project || view.path);
  const chooser = select("Namespace", choices, namespace, (chosen) =>
    go(address("/graph", { view: params.get("view"), namespace: chosen })),
  );
  const attributes = {
    "aria-label": "Find an entity",
    placeholder: place ? "Find a symbol, file or entity" : "Find an entity",
    "data-shortcut": true,
  };
  const find = finder(
    () => namespace,
    attributes,
    async (picked) => go(await addressOf(picked, namespace, place?.project)),
    (found) => place && found.path,
  );
  const body = h(place ? ".map-body" : ".graph-body");
  const isList = !entity && !place && !isLost;
  find.prepend(icon("search"));
  root.classList.toggle("wide", Boolean(entity));
  root.classList.toggle("mapped", Boolean(place));
  const header = pageHeader(
    "Graph",
    isList && !hasCode && "The things that your memories name, and how they connect.",
    find,
    place?.projects.length > 1 && projectChooser(place, view),
    (!place || choices.length > 1) && chooser,
  );
  if (hasCode) header.querySelector("h1").after(views(namespace, place, isList));
  fill(root, header, body);
  if (place) return showPlace(body, place, view, { signal, returning });
  if (isLost) {
    const onward = h("a.button", { href: address("/graph", { namespace }) }, "Open the graph");
    return fill(body, empty("search", "No such code", refusal, onward));
  }
  if (isList) return region(body, signal)((signal) => directory(namespace, params.get("type") ?? "", signal));
  fill(body, loading());
  // An id reaches any namespace, so only the entity can say which one this is.
  chooser.value = namespace = await explore(body, { entity, to, namespace }, params, signal);
}

/** The place, or why there is none: the namespace or the project has no code. */
async function onMap(view, signal) {
  try {
    return { place: await fetchPlace(view, signal), hasCode: true };
  } catch (error) {
    if (error.status !== 404) throw error;
    return { refusal: error.message };
  }
}

/** A failure is left to the page, whose entity may be in a namespace that the viewer can read. */
async function besideMap(namespace, signal) {
  const code = await get("/v1/documents", { namespace, code: true, limit: 1 }, signal).catch(() => null);
  return { hasCode: code?.items.length > 0 };
}

function views(namespace, place, isList) {
  return h(
    "nav.chips.views",
    { "aria-label": "Views" },
    h("a.chip", { href: codeLink({ project: place?.project, namespace }), "aria-current": Boolean(place) }, "Map"),
    h("a.chip", { href: address("/graph", { view: "entities", namespace }), "aria-current": isList }, "Entities"),
  );
}

function projectChooser({ projects, project, namespace }, { colour }) {
  const choices = projects.map((each) => [each, each || "No project"]);
  return select("Project", choices, project, (project) => go(codeLink({ project, namespace, colour })));
}

/** Code opens on the map. The drawing answers any other name, and one that cannot be looked up. */
async function addressOf(picked, namespace, project) {
  let entity = picked;
  if (!picked.id) {
    const { items } = await get("/v1/entities", { name: picked.name, namespace, limit: 20 }).catch(() => ({
      items: [],
    }));
    const exact = items.filter((each) => each.exact);
    entity = exact.find((each) => each.path && each.project === project) ?? exact[0] ?? picked;
  }
  return entity.path ? entityOnMap(entity) : address("/graph", { entity: picked.id ?? picked.name, namespace });
}
