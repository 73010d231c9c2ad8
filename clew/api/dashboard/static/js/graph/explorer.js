// The drawing beside its panel: what is fetched, and what a click does.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, endOf, setTitle } from "../lib/format.js";
import { address, go, setAddress } from "../lib/router.js";
import { iconButton, select } from "../ui/controls.js";
import { empty, region } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { createCanvas } from "./canvas.js";
import { isPath } from "./captions.js";
import { Drawing } from "./drawing.js";
import { dot, entityAddress, entityChip } from "./entity.js";
import { edgePanel, entityPanel, findEdge, pathsPanel, presentEntity } from "./panel.js";

const FIRST = { roomy: 20, narrow: 10 };
const STEP = 8;
const ALIKE = 20;
const MOST_DRAWN = 150;
const MOST_FETCHED = 500;

/** Returns the namespace that the entity turned out to be in. */
export async function explore(body, { entity, to, namespace }, params, signal) {
  const first = Number(params.get("first")) || (body.clientWidth < 480 ? FIRST.narrow : FIRST.roomy);
  const around = (id, limit) =>
    get(
      `/v1/entities/${encodeURIComponent(id)}/graph`,
      { namespace, depth: 1, limit: Math.min(limit + 1, MOST_FETCHED) },
      signal,
    );
  let graph;
  try {
    graph = await (to ? get("/v1/paths", { start: entity, end: to, namespace }, signal) : around(entity, first));
  } catch (error) {
    if (error.status !== 404) throw error;
    const browse = h("a.button", { href: address("/graph", { view: "entities", namespace }) }, "Browse entities");
    fill(
      body,
      empty("search", "No such entity", error.message, await alike({ entity, to, namespace }, signal), browse),
    );
    return namespace;
  }
  if (!graph.nodes.length) {
    fill(body, empty("route", "No path", `${graph.notices.join(" ")} Try an entity in between.`));
    return namespace;
  }
  const start = graph.nodes.find((node) => node.depth === 0);
  const drawing = new Drawing();
  const [surface, legend, extent] = [
    h(".canvas", { role: "img" }),
    h("ul.legend", { "aria-label": "Colours" }),
    h("small.extent", { role: "status" }),
  ];
  const panel = h("aside.panel", { "aria-label": "Selection", tabindex: -1 });
  const load = region(panel, signal);
  const colouring = select(
    "Colour",
    [
      ["type", "Colour by type"],
      ["community", "Colour by community"],
    ],
    params.get("colour") === "community" ? "community" : "type",
    () => (describe(), noteInAddress()),
  );
  const tools = h(
    ".row.tools",
    iconButton("plus", "Zoom in", () => canvas.zoom(1.3)),
    iconButton("minus", "Zoom out", () => canvas.zoom(1 / 1.3)),
    iconButton("maximize", "Fit to view", () => canvas.fit()),
  );
  fill(
    body,
    h(".explorer.surface", h(".stage", h(".row.stage-bar", colouring, extent, tools), surface, legend), panel),
  );
  const canvas = await createCanvas(surface, { onNode: tapped(openNode), onEdge: tapped(showEdge) }, signal);
  const handlers = { centre: start.id, openNode, showEdge, isComplete: (id) => drawing.complete.has(id) };
  const grown = [];
  let selection = {};

  /** So that Back, a reload and a shared link give the same drawing, on a screen of any size. */
  function noteInAddress(selected = selection) {
    selection = selected;
    const growth = !to && (grown.length > 0 || Object.keys(selection).length > 0) ? { first } : {};
    const colour = colouring.value === "type" ? null : colouring.value;
    const fields = {
      entity: start.id,
      to,
      namespace: start.namespace,
      ...growth,
      grown: grown.join(","),
      ...selection,
      colour,
    };
    if (!signal.aborted) setAddress(address("/graph", fields), { replace: true });
  }

  function describe() {
    const { colours, key } = drawing.colours(colouring.value);
    canvas.colour(colours);
    fill(
      legend,
      key.map(([colour, label]) => h("li", dot(colour), label)),
    );
    const size = `${counted(drawing.nodes.size, "entity", "entities")}, ${counted(drawing.edges.size, "link")}`;
    const cut = !to && !drawing.complete.has(start.id);
    fill(extent, cut ? `${size}. Click ${isPath(start) ? endOf(start.name, 24) : start.name} for more.` : size);
    surface.ariaLabel = `Drawing of ${size} around ${start.name}. The panel lists them.`;
  }

  async function expand(id) {
    if (drawing.complete.has(id)) return;
    if (drawing.nodes.size >= MOST_DRAWN)
      return toast("The drawing is full. Choose Centre on an entity to go on from there.", { failed: true });
    const more = await around(id, drawing.nodes.size + STEP);
    canvas.grow(drawing.addAround(id, more, STEP), id);
    grown.push(id);
    describe();
  }

  /** On a narrow screen the panel is below the drawing, and the tap would seem to do nothing. */
  function tapped(open) {
    return async (target) => {
      await open(target);
      revealPanel();
    };
  }

  function revealPanel() {
    const { top } = panel.getBoundingClientRect();
    if (top > innerHeight / 2) scrollBy(0, top - innerHeight / 2);
  }

  function inPanel(draw) {
    if (panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
    panel.scrollTop = 0;
    return load(draw);
  }

  async function openNode(id) {
    if (!drawing.nodes.has(id)) return go(entityAddress({ id }));
    canvas.highlight(id);
    await inPanel(async (signal) => {
      await expand(id);
      signal.throwIfAborted();
      canvas.highlight(id);
      noteInAddress({ selected: id });
      return entityPanel(id, handlers, signal);
    });
  }

  function showEdge(edge, ends = [edge.source, edge.target].map((id) => drawing.nodes.get(id))) {
    canvas.highlight(drawing.idOf(edge));
    const { selected } = selection;
    noteInAddress({ selected, link: drawing.idOf(edge) });
    const back = () => choose(selected);
    return inPanel((signal) => edgePanel(edge, ends, back, signal));
  }

  /** Without an id, what the page opens with. */
  function choose(id) {
    canvas.highlight(id);
    noteInAddress(id ? { selected: id } : {});
    return inPanel((signal) =>
      to && !id ? pathsPanel(graph, handlers) : entityPanel(id ?? start.id, handlers, signal),
    );
  }

  /** An entity in the address may since have been merged into another, or be ignored. */
  const present = async (id) =>
    (!id || drawing.nodes.has(id) ? id : (await presentEntity(id, signal))?.id) || undefined;

  setTitle(start.name);
  if (to) canvas.drawPaths(drawing.addPaths(graph), graph.paths);
  else canvas.drawAround(drawing.addAround(start.id, graph, Infinity), start.id);
  describe();
  canvas.fit();
  for (const written of params.get("grown")?.split(",").slice(0, MOST_DRAWN) ?? []) {
    const id = await present(written);
    if (drawing.nodes.has(id)) await expand(id);
  }
  const [selected, link] = [await present(params.get("selected")), params.get("link")];
  const linked = drawing.edges.has(link) ? [drawing.edges.get(link)] : link && (await findEdge(link, signal));
  selection = { selected };
  await (linked ? showEdge(...linked) : choose(selected));
  if (linked || selected) revealPanel();
  return start.namespace;
}

/** Links to what may have been meant: for a path, by the end that was not found. */
async function alike({ entity, to, namespace }, signal) {
  const isKnown = (name) =>
    get(`/v1/entities/${encodeURIComponent(name)}`, { namespace, limit: 1 }, signal).catch(() => null);
  const isStart = !to || !(await isKnown(entity));
  const { items, similar } = await get(
    "/v1/entities",
    { name: isStart ? entity : to, namespace, limit: ALIKE },
    signal,
  );
  return [...items, ...similar].slice(0, ALIKE).map((each) => {
    const ends = isStart ? { entity: each.id, to } : { entity, to: each.id };
    return Object.assign(entityChip(each), { href: address("/graph", { ...ends, namespace }) });
  });
}
