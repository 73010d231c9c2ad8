"""What networkx says of a subgraph. It is imported on first use, since that takes a second."""

import io
import re
from collections.abc import Iterable
from typing import Any

from clew.model.entities import Edge, Graph

LOUVAIN_NODES = 2_000
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def communities(ids: Iterable[str], edges: list[Edge]) -> dict[str, int]:
    """Each node's cluster, numbered from the largest."""
    import networkx

    order = sorted(ids)
    graph = _numbered(order, edges)
    if len(order) <= LOUVAIN_NODES and edges:
        found = networkx.community.louvain_communities(graph, seed=0)
    else:
        found = networkx.community.fast_label_propagation_communities(graph, weight="weight", seed=0)
    ranked = sorted(found, key=lambda members: (-len(members), min(members)))
    return {order[member]: number for number, members in enumerate(ranked) for member in members}


def betweenness(graph: Graph, node_id: str) -> float:
    import networkx

    order = sorted(node.id for node in graph.nodes)
    return float(networkx.betweenness_centrality(_numbered(order, graph.edges))[order.index(node_id)])


def to_graphml(graph: Graph) -> str:
    import networkx

    exported = networkx.MultiDiGraph()
    for node in graph.nodes:
        exported.add_node(node.id, label=NOT_XML.sub("", node.name), **_attributes(node.model_dump(exclude={"id"})))
    for number, edge in enumerate(graph.edges):
        fields = edge.model_dump(exclude={"source", "target"}) | {"memories": " ".join(edge.memories)}
        exported.add_edge(edge.source, edge.target, key=f"e{number}", **_attributes(fields))
    document = io.BytesIO()
    networkx.write_graphml_xml(exported, document, named_key_ids=True)
    return document.getvalue().decode()


def _attributes(fields: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in fields.items() if value is not None}
    return {name: NOT_XML.sub("", value) if isinstance(value, str) else value for name, value in given.items()}


def _numbered(order: list[str], edges: list[Edge]) -> Any:
    """Nodes are numbers because sets of strings are ordered differently in each process, and so would results be."""
    import networkx

    places = {node_id: place for place, node_id in enumerate(order)}
    graph = networkx.Graph()
    graph.add_nodes_from(range(len(order)))
    graph.add_weighted_edges_from((places[edge.source], places[edge.target], edge.count + edge.typed) for edge in edges)
    return graph
