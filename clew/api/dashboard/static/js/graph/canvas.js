// The only module that knows Cytoscape.js, which is loaded when a graph is first drawn.

import { shorten } from "../lib/format.js";
import { captions } from "./captions.js";
import { bends, freePlaces, layers, ring } from "./layout.js";
import { stylesheet } from "./style.js";

const PADDING = 20;
/** Up to this many neighbours, there is room to label the links that are only co-mentions. */
const FEW = 12;
const CLOSEST_FIT = 1.05;
const READABLE_ZOOM = 0.8;

export async function createCanvas(container, { onNode, onEdge }, signal) {
  const [{ default: cytoscape }] = await Promise.all([import("../../vendor/cytoscape.js"), document.fonts.ready]);
  signal.throwIfAborted();
  const cy = cytoscape({
    container,
    style: stylesheet(),
    minZoom: 0.2,
    maxZoom: 2.5,
    autounselectify: true,
    boxSelectionEnabled: false,
  });
  const size = () => ({ width: cy.width(), height: cy.height() });

  function add({ nodes, edges }, positions) {
    cy.add(
      nodes.map(({ id, name, type, path, mentions }, place) => ({
        data: {
          id,
          name: shorten(name, 200),
          type,
          path,
          caption: "",
          size: Math.min(40, 14 + 2.4 * Math.log2(1 + mentions)),
        },
        position: positions[place],
      })),
    );
    for (const edge of edges) {
      cy.getElementById(edge.id).remove();
      cy.add({ data: { ...edge, weight: Math.min(2.2, 1 + 0.25 * Math.log2(edge.count || 1)) } });
    }
    const labels = captions(cy.nodes().map((node) => node.data()));
    cy.batch(() => {
      cy.nodes().forEach((node, place) => void node.data("caption", labels[place]));
      bendAroundNodes();
    });
  }

  function bendAroundNodes() {
    const places = cy.nodes().map((node) => ({ ...node.position(), id: node.id(), radius: node.data("size") / 2 }));
    const pairs = Map.groupBy(cy.edges(), (edge) => String([edge.data("source"), edge.data("target")].sort()));
    for (const edges of pairs.values()) {
      const [from, to] = [edges[0].source(), edges[0].target()];
      const others = places.filter(({ id }) => id !== from.id() && id !== to.id());
      const found = bends(from.position(), to.position(), edges.length, others);
      edges.forEach((edge, place) => edge.data("bend", found ? found[place] * (edge.source().same(from) ? 1 : -1) : 0));
    }
  }

  function fit(elements = cy.elements()) {
    cy.resize(); // Cytoscape notices only after a delay that the legend has taken some of its room.
    cy.fit(elements, PADDING);
    if (cy.zoom() > CLOSEST_FIT) cy.zoom(CLOSEST_FIT).center(elements);
  }

  /** Brings out a node with its neighbours, or an edge with its ends. */
  function highlight(id) {
    const chosen = cy.getElementById(id);
    cy.elements().removeClass("chosen near far");
    if (chosen.empty()) return;
    const near = chosen.isNode() ? chosen.closedNeighborhood() : chosen.union(chosen.connectedNodes());
    chosen.addClass("chosen");
    near.addClass("near").absoluteComplement().addClass("far");
  }

  function hover({ target }, over) {
    target.toggleClass("hovered", over);
    container.classList.toggle("pointing", over);
  }

  cy.on("tap", ({ target }) =>
    target === cy ? highlight(null) : target.isNode() ? onNode(target.id()) : onEdge(target.data()),
  );
  cy.on("mouseover", "node, edge", (event) => hover(event, true));
  cy.on("mouseout", "node, edge", (event) => hover(event, false));
  addEventListener("themed", () => cy.style(stylesheet()), { signal });
  signal.addEventListener("abort", () => cy.destroy());
  return {
    highlight,
    fit,
    zoom: (factor) =>
      cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } }),
    colour: (colours) => cy.batch(() => colours.forEach((colour, id) => cy.getElementById(id).data("colour", colour))),

    drawAround({ nodes, edges }, centre) {
      // Neighbours of one community sit together, so that the links between them stay short.
      const others = nodes.filter((node) => node.id !== centre).sort((one, other) => one.community - other.community);
      add({ nodes: [nodes.find((node) => node.id === centre), ...others], edges }, [
        { x: 0, y: 0 },
        ...ring(others.length, size()),
      ]);
      cy.getElementById(centre).addClass("start");
      if (others.length <= FEW && cy.width() >= 480) cy.edges("[!side]").addClass("labelled");
      fit();
    },

    drawPaths(added, paths) {
      const places = layers(paths, size());
      add(
        added,
        added.nodes.map((node) => places.get(node.id)),
      );
      cy.edges().addClass("labelled");
      [paths[0][0], paths[0].at(-1)].forEach((id) => cy.getElementById(id).addClass("start"));
      fit();
    },

    grow(added, id) {
      const origin = cy.getElementById(id);
      add(
        added,
        freePlaces(
          added.nodes.length,
          origin.position(),
          cy.nodes().map((node) => node.position()),
        ),
      );
      if (!added.nodes.length) return;
      fit();
      if (cy.zoom() < READABLE_ZOOM) fit(origin.closedNeighborhood());
    },
  };
}
