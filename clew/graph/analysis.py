"""What networkx says of a subgraph. It is imported on first use, since that takes a second."""

from collections.abc import Iterable
from typing import Any

from clew.model.entities import Edge, Graph

LOUVAIN_NODES = 2_000
Weighted = tuple[int, int, int]


def communities(ids: Iterable[str], edges: list[Edge]) -> dict[str, int]:
    """Each node's cluster, numbered from the largest."""
    order = sorted(ids)
    return clusters(order, _numbered(order, edges))


def clusters(order: list[str], edges: list[Weighted]) -> dict[str, int]:
    """The same, for edges that give their nodes by place in `order`."""
    import networkx

    graph = _graph(len(order), edges)
    if len(order) <= LOUVAIN_NODES and edges:
        found = networkx.community.louvain_communities(graph, seed=0)
    else:
        found = networkx.community.fast_label_propagation_communities(graph, weight="weight", seed=0)
    ranked = sorted(found, key=lambda members: (-len(members), min(members)))
    return {order[member]: number for number, members in enumerate(ranked) for member in members}


def betweenness(graph: Graph, node_id: str) -> float:
    import networkx

    order = sorted(node.id for node in graph.nodes)
    centralities = networkx.betweenness_centrality(_graph(len(order), _numbered(order, graph.edges)))
    return float(centralities[order.index(node_id)])


def _numbered(order: list[str], edges: list[Edge]) -> list[Weighted]:
    """Nodes are numbers because sets of strings are ordered differently in each process, and so would results be."""
    places = {node_id: place for place, node_id in enumerate(order)}
    return [(places[edge.source], places[edge.target], edge.count + edge.typed) for edge in edges]


def _graph(size: int, edges: list[Weighted]) -> Any:
    import networkx

    graph = networkx.Graph()
    graph.add_nodes_from(range(size))
    graph.add_weighted_edges_from(edges)
    return graph
