// What is known of the selected entity, link or paths. All that a click on the drawing does can be done from here.

import { get } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { counted, memoryCount, number } from "../lib/format.js";
import { address, go, memoryAddress } from "../lib/router.js";
import { memoryList } from "../memories/card.js";
import { button, field, section } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { notice } from "../ui/states.js";
import { correctionButtons } from "./corrections.js";
import { dot, entityAddress, entityChip, named, typeColour } from "./entity.js";
import { finder } from "./finder.js";

const FETCHED = 30;
const LISTED = 10;

export async function entityPanel(id, handlers, signal) {
  const entity = await get(`/v1/entities/${encodeURIComponent(id)}`, { limit: FETCHED }, signal);
  const typed = new Set(entity.relations.filter((each) => each.direction !== "both").map((each) => each.entity.id));
  const relations = entity.relations.filter((each) => each.direction !== "both" || !typed.has(each.entity.id));
  const list = (some) =>
    h(
      "ul.relations",
      some.map((relation) => relationRow(entity, relation, handlers)),
    );
  const rest = relations.slice(LISTED);
  const everything = address("/memories", { search: entity.name, sscope: `namespace:${entity.namespace}`, k: 50 });
  return [
    h(
      "header",
      h("h2.row", { dir: "auto" }, dot(typeColour(entity.type)), entity.name),
      h("p.muted", `${entity.type} · ${memoryCount(entity.mentions)} · ${counted(entity.place.degree, "neighbour")}`),
      entity.aliases.length > 0 && h("p.muted", `Also written ${entity.aliases.join(", ")}`),
    ),
    h(
      ".panel-actions",
      button("Expand", () => handlers.openNode(id), { icon: "expand", disabled: handlers.isComplete(id) }),
      h("a.button", { href: entityAddress(entity) }, icon("crosshair"), "Centre"),
      button("Path", () => findPath(entity), { icon: "route" }),
      correctionButtons(entity),
    ),
    relations.length > 0 &&
      section(
        "Relations",
        h(
          "",
          list(relations.slice(0, LISTED)),
          rest.length > 0 && h("details", h("summary", `${rest.length} more`), list(rest)),
        ),
      ),
    entity.memories.length > 0 && section("Memories", memoryList(entity.memories)),
    entity.mentions > entity.memories.length &&
      h("a.link", { href: everything }, "Search for more", icon("arrow-right")),
  ];
}

export async function edgePanel(edge, [source, target], back, signal) {
  const read = (id) =>
    get(`/v1${memoryAddress(id)}`, {}, signal).catch((error) => {
      if (error.status !== 404) throw error; // forgotten since the graph was drawn
    });
  const memories = (await Promise.all(edge.memories.map(read))).filter(Boolean);
  const extent =
    edge.count > memories.length
      ? `The newest ${memories.length} of ${memoryCount(edge.count)}`
      : memoryCount(edge.count);
  return [
    button("Back", back, { icon: "arrow-left", look: "quiet.back" }),
    h("h2.statement", entityChip(source), " ", h("span", edge.label), " ", entityChip(target)),
    edge.declared && notice("Someone stated this with `clew relate`."),
    memories.length > 0 && section(extent, memoryList(memories, "Memories behind this link")),
  ];
}

export function pathsPanel({ paths, nodes, edges, notices }, handlers) {
  const nodeOf = (id) => nodes.find((node) => node.id === id);

  function hop(from, to) {
    const between = edges.filter((edge) => [from, to].includes(edge.source) && [from, to].includes(edge.target));
    const arrow = (edge) => (edge.typed ? (edge.source === from ? "↓ " : "↑ ") : "");
    return h(
      "li.hop",
      between.map((edge) =>
        h(
          "button.evidence",
          { onclick: () => handlers.showEdge(edge) },
          `${arrow(edge)}${edge.label} · ${memoryCount(edge.count)}`,
        ),
      ),
    );
  }
  const steps = (path) =>
    path.map((id, place) => [place > 0 && hop(path[place - 1], id), h("li", entityChip(nodeOf(id)))]);
  return [
    h(
      "header",
      h("h2", `${nodeOf(paths[0][0]).name} to ${nodeOf(paths[0].at(-1)).name}`),
      h("p.muted", `${counted(paths.length, "shortest path")} of ${counted(paths[0].length - 1, "link")}`),
    ),
    paths.map((path, place) => section(`Path ${place + 1}`, h("ol.steps", steps(path)))),
    notices.map((text) => notice(text)),
  ];
}

function relationRow(entity, relation, handlers) {
  const { verb, direction, entity: other } = relation;
  const ends = direction === "in" ? [other, entity] : [entity, other];
  const edge = { ...relation, source: ends[0].id, target: ends[1].id, label: verb, typed: direction !== "both" };
  const link = h("button.other", { onclick: () => handlers.openNode(other.id), title: other.name }, named(other));
  const label = `${memoryCount(relation.count)}: ${ends[0].name} ${verb} ${ends[1].name}`;
  const evidence = h(
    "button.evidence.end",
    { onclick: () => handlers.showEdge(edge, ends), "aria-label": label, title: label },
    number(relation.count),
    icon("chevron-right"),
  );
  return h("li", direction === "in" ? [link, h("span.verb", `${verb} it`)] : [h("span.verb", verb), link], evidence);
}

function findPath({ id, name, namespace }) {
  openDialog({
    title: `Find a path from ${name}`,
    fields: field(
      "To",
      finder(() => namespace, { name: "to", required: true }),
    ),
    action: "Find path",
    submit: ({ to }) => go(address("/graph", { entity: id, to, namespace })),
  });
}
