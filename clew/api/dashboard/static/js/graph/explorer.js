// The drawing beside its panel: what is fetched, and what a click does.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, setTitle } from "../lib/format.js";
import { go } from "../lib/router.js";
import { iconButton, select } from "../ui/controls.js";
import { empty, region } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { createCanvas } from "./canvas.js";
import { Drawing } from "./drawing.js";
import { dot, entityAddress } from "./entity.js";
import { edgePanel, entityPanel, pathsPanel } from "./panel.js";

const FIRST = { roomy: 20, narrow: 10 };
const STEP = 8;
const MOST_DRAWN = 150;
const MOST_FETCHED = 500;

/** Returns the namespace that the entity turned out to be in. */
export async function explore(body, { entity, to, namespace }, signal) {
  const around = (id, limit) =>
    get(
      `/v1/entities/${encodeURIComponent(id)}/graph`,
      { namespace, depth: 1, limit: Math.min(limit + 1, MOST_FETCHED) },
      signal,
    );
  let graph;
  try {
    graph = await (to
      ? get("/v1/paths", { start: entity, end: to, namespace }, signal)
      : around(entity, body.clientWidth < 480 ? FIRST.narrow : FIRST.roomy));
  } catch (error) {
    if (error.status !== 404) throw error;
    fill(body, empty("search", "No such entity", error.message, h("a.button", { href: "/graph" }, "Browse entities")));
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
    "type",
    describe,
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
  const canvas = await createCanvas(surface, { onNode: openNode, onEdge: showEdge }, signal);
  const handlers = { openNode, showEdge, isComplete: (id) => drawing.complete.has(id) };

  function describe() {
    const { colours, key } = drawing.colours(colouring.value);
    canvas.colour(colours);
    fill(
      legend,
      key.map(([colour, label]) => h("li", dot(colour), label)),
    );
    const size = `${counted(drawing.nodes.size, "entity", "entities")}, ${counted(drawing.edges.size, "link")}`;
    const cut = !to && !drawing.complete.has(start.id);
    fill(extent, cut ? `${size}. Click ${start.name} for more.` : size);
    surface.ariaLabel = `Drawing of ${size} around ${start.name}. The panel lists them.`;
  }

  async function expand(id) {
    if (drawing.complete.has(id)) return;
    if (drawing.nodes.size >= MOST_DRAWN)
      return toast("The drawing is full. Choose Centre on an entity to go on from there.", { failed: true });
    const more = await around(id, drawing.nodes.size + STEP);
    canvas.grow(drawing.addAround(id, more, STEP), id);
    describe();
  }

  function inPanel(draw) {
    if (panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
    panel.scrollTop = 0;
    return load(draw);
  }

  function showNode(id) {
    return inPanel((signal) => entityPanel(id, handlers, signal));
  }

  async function openNode(id) {
    if (!drawing.nodes.has(id)) return go(entityAddress({ id }));
    canvas.highlight(id);
    await inPanel(async (signal) => {
      await expand(id);
      signal.throwIfAborted();
      canvas.highlight(id);
      return entityPanel(id, handlers, signal);
    });
  }

  function showEdge(edge, ends = [edge.source, edge.target].map((id) => drawing.nodes.get(id))) {
    canvas.highlight(drawing.idOf(edge));
    const back = () => (canvas.highlight(null), showStart());
    return inPanel((signal) => edgePanel(edge, ends, back, signal));
  }

  const showStart = () => (to ? inPanel(() => pathsPanel(graph, handlers)) : showNode(start.id));
  setTitle(start.name);
  if (to) canvas.drawPaths(drawing.addPaths(graph), graph.paths);
  else canvas.drawAround(drawing.addAround(start.id, graph, Infinity), start.id);
  describe();
  showStart();
  return start.namespace;
}
