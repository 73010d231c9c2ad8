// The drawing's look, taken from the page's own theme.

import { h } from "../lib/dom.js";
import { COLOURS } from "./entity.js";

/** A canvas cannot read CSS variables, so an element resolves them. */
function resolved(name) {
  const probe = document.body.appendChild(h("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

export function stylesheet() {
  const [text, muted, surface, line, typed, accent] = ["text", "muted", "surface", "edge", "relation", "thread"].map(
    resolved,
  );
  const label = {
    "font-family": getComputedStyle(document.body).fontFamily,
    "text-background-color": surface,
    "text-background-shape": "roundrectangle",
    "text-background-padding": 2,
  };
  const rules = {
    node: {
      ...label,
      label: "data(caption)",
      width: "data(size)",
      height: "data(size)",
      color: text,
      "font-size": 13,
      "font-weight": 500,
      "text-valign": "bottom",
      "text-margin-y": 5,
      "text-wrap": "wrap",
      "text-max-width": 92,
      "text-background-opacity": 0.85,
      "text-events": "yes",
      "border-width": 2,
      "border-color": surface,
      "overlay-opacity": 0,
    },
    ...Object.fromEntries(
      Array.from({ length: COLOURS }, (_, colour) => [
        `node[colour = ${colour}]`,
        { "background-color": resolved(`series-${colour}`) },
      ]),
    ),
    "node.start": { "font-size": 15, "font-weight": 700 },
    "node.start, node.chosen": { "outline-width": 2, "outline-color": text, "text-margin-y": 9 },
    edge: {
      ...label,
      width: "data(weight)",
      color: muted,
      "line-color": line,
      "curve-style": "bezier",
      "font-size": 11,
      "text-rotation": "autorotate",
      "text-background-opacity": 1,
      "text-events": "yes",
      "overlay-opacity": 0,
    },
    "edge[?bend]": {
      "curve-style": "unbundled-bezier",
      "edge-distances": "node-position",
      "control-point-distances": (edge) => [edge.data("bend")],
      "control-point-weights": [0.5],
    },
    "edge[?typed]": {
      "line-color": typed,
      "target-arrow-color": typed,
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.9,
    },
    "edge[?typed][!side], edge.labelled": { label: "data(label)" },
    "edge[?side]": { opacity: 0.4, width: 1 },
    "edge.near": { opacity: 1 },
    "edge.near[?typed]": { label: "data(label)" },
    ".far": { opacity: 0.45 },
    "edge.far": { opacity: 0.35, label: "" },
    "edge.far[?side]": { opacity: 0.15 },
    "edge.hovered, edge.chosen": {
      label: "data(label)",
      opacity: 1,
      width: 2.5,
      color: text,
      "line-color": accent,
      "target-arrow-color": accent,
      "z-index": 9,
    },
    "node.hovered": { opacity: 1, label: "data(name)", "z-index": 9, "text-background-opacity": 1 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}
