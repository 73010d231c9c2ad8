// Which nodes and edges are drawn. Leaving most out is what keeps a hub readable.

import { COLOURS, typeColour } from "./entity.js";

const SIDE_LINKS = 14;
const SIDE_LINKS_EACH = 3;

/** Without this limit, a hub among the neighbours would take every side link. */
function spread(edges) {
  const counts = new Map();
  return edges.filter(({ source, target }) => {
    if ([source, target].some((id) => counts.get(id) >= SIDE_LINKS_EACH)) return false;
    [source, target].forEach((id) => counts.set(id, (counts.get(id) ?? 0) + 1));
    return true;
  });
}

export class Drawing {
  nodes = new Map();
  edges = new Map();
  /** The nodes whose neighbours are all drawn. */
  complete = new Set();
  #communities = 0;

  idOf({ source, target, label, typed }) {
    return [...(typed ? [source, target] : [source, target].sort()), label].join(" ");
  }

  /** Adds up to `room` of a node's neighbours, with its own edges and the strongest between them. Returns what is new. */
  addAround(centre, graph, room) {
    const unseen = graph.nodes.filter((node) => !this.nodes.has(node.id));
    if (!graph.truncated && unseen.length <= room) this.complete.add(centre);
    const nodes = this.#addNodes(unseen.slice(0, room), graph, centre);
    const edges = graph.edges.filter((edge) => this.nodes.has(edge.source) && this.nodes.has(edge.target));
    const isOwn = (edge) => edge.source === centre || edge.target === centre;
    const fresh = new Set(nodes.map((node) => node.id));
    const beside = edges.filter((edge) => !isOwn(edge) && (fresh.has(edge.source) || fresh.has(edge.target)));
    const sideLinks = spread(beside)
      .slice(0, Math.min(SIDE_LINKS, nodes.length))
      .map((edge) => ({ ...edge, side: true }));
    return { nodes, edges: this.#addEdges([...edges.filter(isOwn), ...sideLinks]) };
  }

  addPaths(graph) {
    const nodes = this.#addNodes(graph.nodes, graph);
    const isStep = ({ source, target }) => this.nodes.get(source).depth !== this.nodes.get(target).depth;
    return { nodes, edges: this.#addEdges(graph.edges.filter(isStep)) };
  }

  /** Each node's colour, and the key to them as `[colour, label]`. */
  colours(by) {
    const [colours, key] = [new Map(), new Map()];
    for (const node of [...this.nodes.values()].sort((one, other) => other.mentions - one.mentions)) {
      const colour = by === "type" ? typeColour(node.type) : node.community % COLOURS;
      colours.set(node.id, colour);
      if (!key.has(node[by])) key.set(node[by], [colour, by === "type" ? node.type : `around ${node.name}`]);
    }
    return { colours, key: [...key.values()] };
  }

  /** Each response numbers its communities afresh, so they are matched through the nodes that are already drawn. */
  #addNodes(nodes, graph, centre) {
    const known = graph.nodes
      .filter((node) => this.nodes.has(node.id))
      .sort((one, other) => (one.id === centre) - (other.id === centre));
    const matched = new Map(known.map((node) => [node.community, this.nodes.get(node.id).community]));
    return nodes.map((node) => {
      if (!matched.has(node.community)) matched.set(node.community, this.#communities++);
      this.nodes.set(node.id, { ...node, community: matched.get(node.community) });
      return this.nodes.get(node.id);
    });
  }

  #addEdges(edges) {
    const added = edges.map((edge) => ({ side: false, ...edge, id: this.idOf(edge) }));
    const wanted = added.filter((edge) => !this.edges.has(edge.id) || (this.edges.get(edge.id).side && !edge.side));
    wanted.forEach((edge) => this.edges.set(edge.id, edge));
    return wanted;
  }
}
