// What is known of the selected entity, link or paths. All that a click on the drawing does can be done from here.

import { get } from "../lib/api.js";
import { breakable, h, icon } from "../lib/dom.js";
import { counted, endOf, memoryCount, number } from "../lib/format.js";
import { address, go, memoryAddress } from "../lib/router.js";
import { codeLink, entityOnMap } from "../map/address.js";
import { memoryCard, memoryList } from "../memories/card.js";
import { button, field, section } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { everywhere, names } from "../ui/excerpt.js";
import { showMore } from "../ui/paging.js";
import { notice } from "../ui/states.js";
import { isPath } from "./captions.js";
import { correctionButtons } from "./corrections.js";
import { dot, entityAddress, entityChip, named, typeColour } from "./entity.js";
import { finder } from "./finder.js";

const FIRST_RELATIONS = 10;
const MORE_RELATIONS = 50;
const MEMORIES = 10;
const MOST_RELATIONS = 1000;
const [NAME, WIDE_NAME] = [21, 30];
const AREAS = 5;
const pathOf = (id) => `/v1/entities/${encodeURIComponent(id)}`;
const brief = (entity, length = WIDE_NAME) =>
  isPath(entity) ? { ...entity, name: endOf(entity.name, length) } : entity;

/** Null if it is gone. The id of one that was merged leads to the one that it joined. */
export const presentEntity = (id, signal) =>
  get(pathOf(id), { limit: 1 }, signal).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });

/** The edge with this id in a drawing, and its ends, whether or not it is drawn. Null if there is none. */
export async function findEdge(link, signal) {
  const [source, target, ...label] = link.split(" ");
  const ends = label.length > 0 && (await Promise.all([source, target].map((id) => presentEntity(id, signal))));
  if (!ends || ends.includes(null)) return null;
  for (const near of ends.toSorted((one, other) => one.place.degree - other.place.degree)) {
    const [far, backwards] = near === ends[0] ? [ends[1], "in"] : [ends[0], "out"];
    const fits = (each) => each.entity.id === far.id && each.verb === label.join(" ") && each.direction !== backwards;
    for (let cursor; cursor !== null;) {
      const page = await get(`${pathOf(near.id)}/relations`, { cursor, limit: MOST_RELATIONS }, signal);
      if (page.items.some(fits)) return edgeOf(near, page.items.find(fits));
      cursor = page.next;
    }
  }
  return null;
}

function edgeOf(entity, relation) {
  const { verb, direction, entity: other } = relation;
  const ends = direction === "in" ? [other, entity] : [entity, other];
  return [{ ...relation, source: ends[0].id, target: ends[1].id, label: verb, typed: direction !== "both" }, ends];
}

export async function entityPanel(id, handlers, signal) {
  const entity = await get(pathOf(id), { limit: AREAS }, signal);
  const [relations, memories] = await Promise.all([
    relationList(entity, handlers, signal),
    sharedMemories(entity, null, undefined, signal),
  ]);
  return [
    h(
      "header",
      h("h2.row", { dir: "auto" }, dot(typeColour(entity.type)), h("span", breakable(entity.name))),
      h("p.muted", `${entity.type} · ${memoryCount(entity.mentions)} · ${counted(entity.place.degree, "neighbour")}`),
      entity.aliases.length > 0 && h("p.muted", `Also written ${entity.aliases.join(", ")}`),
      entity.path && h("p", h("a.link", { href: entityOnMap(entity) }, "Show on the map", icon("arrow-right"))),
    ),
    h(
      ".panel-actions",
      button("Expand", () => handlers.openNode(id), { icon: "expand", disabled: handlers.isComplete(id) }),
      h("a.button", { href: entityAddress(entity) }, icon("crosshair"), "Centre"),
      button("Path", () => findPath(entity), { icon: "route" }),
      correctionButtons(entity, id === handlers.centre),
    ),
    entity.areas.length > 0 &&
      section(
        entity.type === "person" ? "Knows best" : "Changed most",
        h(
          "ul.relations",
          entity.areas.map((area) => areaRow(area, entity)),
        ),
      ),
    relations && section("Relations", relations),
    memories.total > 0 && section("Memories", memories.list),
  ];
}

async function relationList(entity, handlers, signal) {
  const list = h("ul.relations");
  const typed = new Set();

  // Stated relations come first. Merely sharing memories is not listed again for those neighbours.
  async function addPage(cursor, limit = MORE_RELATIONS) {
    const page = await get(`${pathOf(entity.id)}/relations`, { cursor, limit }, signal);
    for (const each of page.items) if (each.direction !== "both") typed.add(each.entity.id);
    const shown = page.items.filter((each) => each.direction !== "both" || !typed.has(each.entity.id));
    list.append(...shown.map((relation) => relationRow(entity, relation, handlers)));
    return page.next && !shown.length ? addPage(page.next, limit) : page.next;
  }
  const next = await addPage(null, FIRST_RELATIONS);
  return list.children.length > 0 && h("", list, showMore(next, addPage));
}

/** For a memory's card: these entities, however it writes them. Code may leave out a folder or a type. */
function namesOf(entities) {
  const spellings = (memory, { id, name, type, path }) => [
    name,
    path && name.split(type === "identifier" ? "." : "/").at(-1),
    ...memory.entities.filter((each) => each.id === id).map((each) => each.mention),
  ];
  return (memory) => names(entities.map((each) => spellings(memory, each)));
}

/** The memories that name this entity, and `other` too if that is given, newest first. */
async function sharedMemories(entity, other, label, signal) {
  const fetchPage = (cursor) =>
    get(`${pathOf(entity.id)}/memories`, { other: other?.id, cursor, limit: MEMORIES }, signal);
  const page = await fetchPage();
  const wantedIn = namesOf([entity, other].filter(Boolean));
  const cards = memoryList(page.items, label, wantedIn);

  async function addPage(cursor) {
    const next = await fetchPage(cursor);
    cards.append(...next.items.map((memory) => h("li", memoryCard(memory, wantedIn(memory)))));
    return next.next;
  }
  return { total: page.total, list: h("", cards, showMore(page.next, addPage)) };
}

export async function edgePanel(edge, [source, target], back, signal) {
  const { total, list } = await sharedMemories(source, target, "Memories behind this link", signal);
  // A call or an import is in the code itself, which is no memory of either end.
  const stating = edge.typed && source.path && target.path ? edge.memories : [];
  const code = (await Promise.all(stating.map((id) => get(`/v1${memoryAddress(id)}`, {}, signal)))).filter(
    (each) => each.code,
  );
  return [
    button("Back", back, { icon: "arrow-left", look: "quiet.back" }),
    h("h2.statement", entityChip(brief(source)), " ", h("span", edge.label), " ", entityChip(brief(target))),
    edge.declared && notice("Someone stated this with `clew relate`."),
    edge.certain === false && notice("This call is only likely: its name and arguments fit."),
    code.length > 0 &&
      section(
        "In the code",
        memoryList(code, null, (each) => everywhere(namesOf([target])(each))),
      ),
    edge.typed &&
      !code.length &&
      total > edge.count &&
      edge.count > 0 &&
      h("p.muted", `Stated in ${number(edge.count)} of these.`),
    total > 0 && section(`${memoryCount(total)} with both, newest first`, list),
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
    path.map((id, place) => [place > 0 && hop(path[place - 1], id), h("li", entityChip(brief(nodeOf(id))))]);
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

/** Where a store has several projects, a person's area says `in PROJECT`. */
function areaRow({ name, path, commits, about }, { namespace, project = about?.slice("in ".length) }) {
  const link = h(
    "a.other",
    { href: codeLink({ project, namespace, path: path !== "." && path }), title: name },
    name === "." ? "The top folder" : endOf(name, WIDE_NAME),
  );
  return h("li", link, h("small.end", counted(commits, "commit")));
}

function relationRow(entity, relation, handlers) {
  const { verb, direction, entity: other } = relation;
  const [edge, ends] = edgeOf(entity, relation);
  const link = h(
    "button.other",
    { onclick: () => handlers.openNode(other.id), title: other.name },
    named(brief(other, NAME)),
  );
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
