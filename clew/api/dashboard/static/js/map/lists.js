// What is known of a folder, a file or a definition: one list at a time, each a click away.

import { fill, h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { address, memoryAddress } from "../lib/router.js";
import { memoryCard } from "../memories/card.js";
import { badge, section } from "../ui/controls.js";
import { showMore } from "../ui/paging.js";
import { notice } from "../ui/states.js";
import { inPlace } from "./address.js";
import { LIKELY, doubt, originOf, workOf } from "./references.js";

const WHY = { "its lines": "Last changed its lines", "names it": "Name it", "its file": "Changed its file" };

/**
 * A list is `{ id, label, count, draw }`. `reached` is the reply of `impact`, which a folder does without.
 * `lengthen(id)` adds to one of the place's own lists.
 */
export function listsOf(place, reached, linkTo, lengthen) {
  const [{ kind, name: own }] = place.of;
  const data = { ...reached, ...place };
  const total = (id) => place.totals[id] ?? reached?.totals[id] ?? data[id].length;
  const list = (id, label, draw, count = total(id)) => ({ id, label, count, draw });
  const unlessEmpty = (each) => each.count > 0 && each;
  const cut = (id) =>
    total(id) > data[id].length && h("small", `The first ${data[id].length} of ${number(total(id))}.`);
  /** All of it is drawn again, since what is added may belong to a group that is there. */
  function paged(id, draw) {
    const [list, next] = [h(".stack", draw()), () => total(id) > data[id].length];
    return [list, showMore(next(), async () => (await lengthen(id), fill(list, draw()), next()))];
  }
  const rows = (items) => h("ul.places", items);
  const row = (href, name, detail, more) => h("li", h("a.place", { href }, h("b", name, more), h("small", detail)));

  const site = ({ name, path, line, depth }, more) =>
    row(linkTo({ path, line }), name === path ? path.split("/").at(-1) : name, `${path}:${line}`, [
      more,
      depth > 1 && badge(`${depth} steps away`),
    ]);
  const sites = (id, none) => () => [
    data[id].length ? rows(data[id].map((it) => site(it, doubt(it)))) : nothing(none),
    cut(id),
  ];
  const definitions = (id, none) => () => {
    const each = (it) => row(linkTo({ path: it.path, symbol: it.name }), it.name, it.path, doubt(it));
    return [data[id].length ? rows(data[id].map(each)) : nothing(none), cut(id)];
  };
  const group = (title, items, hint) =>
    items.length > 0 &&
    section(
      cut("callers") ? title : `${title} (${number(items.length)})`,
      hint && h("small", hint),
      rows(items.map((it) => site(it))),
    );

  function callers() {
    const groups = [
      group(
        "Certain",
        reached.callers.filter((it) => it.certain),
      ),
      group(
        "Likely",
        reached.callers.filter((it) => !it.certain),
        LIKELY,
      ),
      group(
        "Through what it implements",
        reached.through,
        "These call an interface's or a parent's method, which may be this one.",
      ),
      group("Only written", reached.mentions, "The name stands here, though not in a call."),
    ];
    return [
      groups.some(Boolean) ? groups : nothing("Nothing outside tests calls it, as far as Clew can see."),
      cut("callers"),
    ];
  }

  function outline() {
    const all = place.source.outline;
    const byName = Map.groupBy(all, (each) => each.name);
    const item = ({ name, path, line, kind }) => {
      const owner = name.split(".").slice(0, -1).join(".");
      const isInside = byName.has(owner);
      const isOverloaded = byName.get(name).length > 1;
      const href = linkTo({ path, symbol: name, line: isOverloaded && line, show: place.of[0].lines && "outline" });
      const attributes = { href, "aria-current": name === own ? "true" : null, "data-inside": isInside, title: name };
      const shown = isInside ? name.slice(owner.length) : name;
      return h("li", h("a.place.short", attributes, h("b.name", shown), h("small", `${kind} · ${line}`)));
    };
    return all.length ? rows(all.map(item)) : nothing("Clew reads no definitions in this file.");
  }

  function changes() {
    const commit = (it) => row(memoryAddress(it.id), it.subject, originOf(it));
    const groups = [...Map.groupBy(place.changes, (change) => change.about)].map(([about, own]) =>
      about ? section(WHY[about], rows(own.map(commit))) : rows(own.map(commit)),
    );
    return groups.length ? groups : nothing("No stored commit changed it.");
  }

  function people() {
    const person = (name, detail) => row(address("/graph", { entity: name, namespace: place.namespace }), name, detail);
    const owners = place.owners.map(({ name, about }) => person(name, about ? `owns ${about}` : "owns it"));
    const experts = place.people.map((it) => person(it.name, workOf(it.commits, it.last)));
    const title = `Who has changed ${kind === "folder" || kind === "file" ? "it" : "its file"} most, and lately`;
    return [
      owners.length > 0 && section("Owners", rows(owners)),
      experts.length ? section(title, rows(experts)) : nothing("No stored commit changed it."),
    ];
  }

  function notes() {
    const groups = [...Map.groupBy(place.notes, (note) => note.names)].map(([name, own]) =>
      h(
        ".stack.notes-on",
        h("small", "On ", h("code", name)),
        own.map((note) => memoryCard(note.memory)),
      ),
    );
    return groups.length ? groups : nothing("No note names it yet.");
  }

  const folders = (arrows, end) => () =>
    rows(
      arrows.map((it) =>
        row(linkTo({ path: it[end], only: "files" }), it[end] || "Top-level files", counted(it.weight, "use")),
      ),
    );
  const files = (items, detail) => () => rows(items.map((it) => row(linkTo({ path: it.path }), it.path, detail?.(it))));
  const history = [
    list("changes", "Changes", () => paged("changes", changes)),
    list("people", "People", people, null),
    list("notes", "Notes", () => paged("notes", notes)),
  ];
  if (place.folder) {
    const { uses, used_by } = place.folder;
    const around = [
      list("uses", "Uses", folders(uses, "target"), uses.length),
      list("users", "Used by", folders(used_by, "source"), used_by.length),
    ];
    return [...history, ...around.filter(unlessEmpty)];
  }
  const contents = list("outline", "Outline", outline, place.source.outline.length);
  const called = list("callers", "Callers", callers, total("callers") + total("through") + total("mentions"));
  const tests = list("tests", "Tests", sites("tests", "Clew knows of no test that reaches it."));
  const implementers = unlessEmpty(list("implementers", "Implementers", definitions("implementers")));
  const together = files(reached.changes_with, (it) => `${counted(it.commits, "commit")} changed both`);
  const lists =
    kind === "file"
      ? [
          contents,
          called,
          unlessEmpty(list("imports", "Imports", files(place.imports))),
          unlessEmpty(list("importers", "Imported by", sites("importers"))),
          tests,
          ...history,
          unlessEmpty(list("changes_with", "Changes with", together)),
        ]
      : [
          called,
          list("callees", "Calls", definitions("callees", "It calls nothing else in this project.")),
          implementers,
          unlessEmpty(list("implements", "Implements", definitions("implements"))),
          tests,
          ...history,
          contents,
        ];
  // That a list is cut is said under it.
  const gaps = reached.notices.filter((text) => !text.startsWith("Cut ") && !place.notices.includes(text));
  called.draw = () => [callers(), gaps.map((text) => notice(text))];
  return lists.filter(Boolean);
}

const nothing = (text) => h("p.muted", text);

/** Scrolls the open list, and not the page, to its focused or current entry. */
export function reveal(panel) {
  const list = panel.querySelector(".open-list");
  const entry = list?.querySelector(":focus") ?? list?.querySelector("[aria-current]");
  if (entry)
    list.scrollTop += entry.getBoundingClientRect().top - list.getBoundingClientRect().top - list.clientHeight / 2;
}

/** `show` names the open list; with null, none is open. `listLink(id)` is its address, and `onShow` tells of a click. */
export function listPanel(lists, { show, listLink, onShow }) {
  const body = h("section.open-list", { tabindex: -1 });
  const tabs = lists.map(({ id, label, count }) => {
    const onclick = inPlace(() => (open(id), onShow(id)));
    return h(
      "a.chip",
      { href: listLink(id), onclick, "data-empty": count === 0 },
      label,
      count !== null && [" ", h("small", number(count))],
    );
  });

  function open(id) {
    const chosen = lists.find((list) => list.id === id) ?? lists.find((list) => list.count) ?? lists[0];
    tabs.forEach((tab, place) => (tab.ariaCurrent = lists[place] === chosen));
    fill(body, chosen.draw());
    Object.assign(body, { ariaLabel: chosen.label, scrollTop: 0 });
    if (body.isConnected) reveal(body.parentElement);
  }
  if (show !== null) open(show);
  return [h("nav.chips", { "aria-label": "Lists" }, tabs), body];
}
