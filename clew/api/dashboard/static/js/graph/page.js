// /graph: a directory of entities, one entity's neighbourhood, or the paths between two.

import { fill, h, icon } from "../lib/dom.js";
import { setTitle } from "../lib/format.js";
import { address, go } from "../lib/router.js";
import { namespaces } from "../lib/scopes.js";
import { viewer } from "../lib/session.js";
import { pageHeader, select } from "../ui/controls.js";
import { loading, region } from "../ui/states.js";
import { directory } from "./directory.js";
import { explore } from "./explorer.js";
import { finder } from "./finder.js";

export async function graphPage(root, { params, signal }) {
  const [entity, to] = [params.get("entity"), params.get("to")];
  let namespace = params.get("namespace") || viewer.namespace;
  setTitle("Graph");
  fill(root, loading());
  const choices = (await namespaces(signal)).map((each) => [each.namespace, each.namespace]);
  const chooser = select("Namespace", choices, namespace, (chosen) => go(address("/graph", { namespace: chosen })));
  const attributes = { "aria-label": "Find an entity", placeholder: "Find an entity", "data-shortcut": true };
  const find = finder(
    () => namespace,
    attributes,
    (picked) => go(address("/graph", { entity: picked.id ?? picked.name, namespace })),
  );
  const body = h(".graph-body");
  find.prepend(icon("search"));
  root.classList.toggle("wide", Boolean(entity));
  fill(
    root,
    pageHeader("Graph", !entity && "The things that your memories name, and how they connect.", find, chooser),
    body,
  );
  if (!entity) return region(body, signal)((signal) => directory(namespace, params.get("type") ?? "", signal));
  fill(body, loading());
  // An id reaches any namespace, so only the entity can say which one this is.
  chooser.value = namespace = await explore(body, { entity, to, namespace }, params, signal);
}
