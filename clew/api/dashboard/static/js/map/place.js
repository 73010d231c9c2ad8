// One place on the map: its breadcrumb, what it is, its drawing or its source, and its lists.

import { get } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { counted, setTitle } from "../lib/format.js";
import { address, documentAddress, go, setAddress } from "../lib/router.js";
import { badge } from "../ui/controls.js";
import { notice, region } from "../ui/states.js";
import { attempt } from "../ui/toast.js";
import { codeLink, inPlace } from "./address.js";
import { COLOURINGS } from "./colouring.js";
import { folderViews } from "./folder.js";
import { listPanel, listsOf, reveal } from "./lists.js";
import { sourceView } from "./source.js";

const NARROW = matchMedia("(max-width: 760px)");
const STACKED = matchMedia("(max-width: 1000px)");
const MOST_OVERLOADS = 50;
const MORE_LISTED = 100;
const MOST_LISTED = 1000;

/** What an address says of the map. */
export function viewOf(params) {
  const names = ["project", "namespace", "path", "symbol", "line", "only", "whole", "colour", "show"];
  const view = Object.fromEntries(names.map((name) => [name, params.get(name) ?? ""]));
  return { ...view, colour: Object.hasOwn(COLOURINGS, view.colour) ? view.colour : "" };
}

export function fetchPlace({ project, namespace, path, symbol, line, only, whole, colour }, signal, paging) {
  const fields = { project, namespace, path, symbol, measure: colour, own_files: only === "files" };
  // Back finds the lists as long as they were left.
  return get("/v1/map", { ...fields, line: whole ? null : line, limit: history.state?.listed, ...paging }, signal);
}

export async function showPlace(body, place, asked, { signal, returning }) {
  const [{ path, name, kind }] = place.of;
  if (kind === "document") return go(documentAddress({ ...place, path }), { replace: true });
  const view = { ...asked, project: place.project, namespace: place.namespace };
  const linkTo = (to) => codeLink({ project: view.project, namespace: view.namespace, ...to, colour: view.colour });
  const note = (change) => signal.aborted || setAddress(codeLink(Object.assign(view, change)), { replace: true });
  const panel = h("aside.lists.surface", { "aria-label": `About ${name || "the project"}` });
  const drawLists = (reached) =>
    listPanel(listsOf(place, reached, linkTo, lengthen), {
      // Above the source or the files, an open list would push them out of sight.
      show: view.show || (STACKED.matches ? null : ""),
      listLink: (show) => codeLink({ ...view, show }),
      onShow: (show) => note({ show }),
    });
  const top = () => [
    breadcrumb(place, view, linkTo),
    place.missing && missing(place, linkTo),
    heading(place, view, linkTo),
    place.notices.map((text) => notice(text)),
  ];
  setTitle(name || "Map");

  /** Adds to the changes or the notes. */
  async function lengthen(list) {
    const next = await fetchPlace({ ...asked, project: place.project, colour: "" }, signal, {
      skip: place[list].length,
      limit: MORE_LISTED,
    });
    place[list].push(...next[list]);
    place.totals[list] = next.totals[list];
    const listed = Math.min(Math.max(place[list].length, history.state?.listed ?? 1), MOST_LISTED);
    history.replaceState({ ...history.state, listed }, "");
  }

  let wanted;

  async function recolour(colour) {
    wanted = colour;
    const found = await fetchPlace({ ...view, colour }, signal).catch(
      (error) => signal.aborted || Promise.reject(error),
    );
    if (signal.aborted || colour !== wanted) return;
    note({ colour });
    drawFolder(found);
    body.querySelector(".colourings [aria-current=true]").focus({ preventScroll: true });
  }

  function drawFolder(found) {
    const { map, list, arrange } = folderViews(found, { ...view, linkTo, isNarrow: NARROW.matches }, signal);
    const choose = (colour) => attempt(() => recolour(colour));
    const stage = h("section.map.surface", { "aria-label": "Map" }, colourings(view, choose), map);
    fill(panel, drawLists());
    fill(body, top(), stage, h(".beside", STACKED.matches ? [panel, list] : [list, panel]));
    arrange();
  }

  // After Back, the router gives the focus to the link that was followed, which may be far down its list.
  addEventListener("drawn", () => reveal(panel), { signal, once: true });
  if (place.folder) return drawFolder(place);

  // With a line alone, the address would stand for the definition around it.
  const atLine = (line) => (kind === "file" ? { path, symbol: "", line, whole: 1 } : { path, symbol: name, line });
  const source = sourceView(place, {
    line: place.missing ? null : Number(view.line),
    linkTo,
    lineLink: (line) => linkTo(atLine(line)),
    onMark: (line) => note(atLine(line)),
  });
  fill(body, top(), h(".beside", panel, source));
  const marked = source.querySelector("[aria-current]");
  const isOutOfSight = () => marked && !returning && marked.getBoundingClientRect().bottom > innerHeight - 120;
  if (isOutOfSight()) marked.scrollIntoView({ block: "center" });
  const names = place.of.slice(0, MOST_OVERLOADS).map((each) => (each.line ? `${path}:${each.line}` : `./${path}`));
  const fields = { name: names, project: place.project, namespace: place.namespace, lenient: true, limit: MOST_LISTED };
  await region(panel, signal)(async (signal) => drawLists(await get("/v1/impact", fields, signal)));
  if (STACKED.matches && isOutOfSight()) marked.scrollIntoView({ block: "center" });
}

function breadcrumb({ project, of: [{ path, name, kind }], source }, { only }, linkTo) {
  const prefixes = (text, mark) => text.split(mark).map((part, at, all) => [part, all.slice(0, at + 1).join(mark)]);
  const steps = [[project || "Code", {}], ...(path ? prefixes(path, "/") : []).map(([part, path]) => [part, { path }])];
  if (kind === "folder" && only === "files") steps.push(["its own files", { path, only }]);
  if (source && kind !== "file") {
    // A Go method's type may stand in another file.
    const isHere = (symbol) => symbol === name || source.outline.some((each) => each.name === symbol);
    steps.push(...prefixes(name, ".").flatMap(([part, symbol]) => (isHere(symbol) ? [[part, { path, symbol }]] : [])));
  }
  const crumb = ([label, to], place) =>
    h("li", h("a", { href: linkTo(to), "aria-current": place === steps.length - 1 ? "page" : null }, label));
  return h("nav.crumbs", { "aria-label": "Breadcrumb" }, h("ol", steps.map(crumb)));
}

function heading({ of, about, folder, source, entity, namespace }, { line }, linkTo) {
  const [{ path, name, kind, lines }] = of;
  const last = source && source.first + source.lines.length - 1;
  const size = folder?.size ?? (lines ? `Lines ${source.first}–${last}` : counted(last, "line"));
  return h(
    "header.place-header",
    h(
      "",
      h(".row", h("h2", lines ? name : name.split("/").at(-1) || "Code"), path && badge(kind), h("small", size)),
      about && h("p", { dir: "auto" }, about),
    ),
    h(
      ".row",
      lines &&
        h("a.button", { href: linkTo({ path, line: line || of[0].line, whole: 1 }) }, icon("file-code"), "Whole file"),
      entity && h("a.button", { href: address("/graph", { entity, namespace }) }, icon("waypoints"), "Its links"),
    ),
  );
}

function missing({ missing, elsewhere, missing_entity: entity, namespace }, linkTo) {
  const chip = ({ path, name, line }) =>
    h("a.chip", { href: linkTo({ path, symbol: line && name }) }, line ? `${name} in ${path}` : path);
  return [
    notice(`${missing} This is the nearest place.`, "warning"),
    elsewhere.length > 0 && h(".chips", h("small", "With that name:"), elsewhere.map(chip)),
    entity && h("a.link", { href: address("/graph", { entity, namespace }) }, "The commits and notes that name it"),
  ];
}

function colourings(view, choose) {
  const chip = ([colour, label]) => {
    const onclick = inPlace(() => choose(colour));
    return h("a.chip", { href: codeLink({ ...view, colour }), "aria-current": colour === view.colour, onclick }, label);
  };
  return h("nav.chips.colourings", { "aria-label": "Colour by" }, Object.entries(COLOURINGS).map(chip));
}
