"""Walking the graph from an entity, or between two."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import click

from clew.cli import options
from clew.cli.entities import evidence, where
from clew.cli.terminal import line, paint, show
from clew.client.transport import Json
from clew.model import limits

DEPTHS = click.IntRange(1, limits.TRAVERSAL_DEPTH)


@click.command()
@click.argument("id", metavar="NAME")
@click.option("--depth", type=DEPTHS, help="How many links to follow. Default: 2.")
@click.option("-l", "--limit", type=click.IntRange(1, limits.TRAVERSAL_NODES), help="The most entities to show.")
@where
def traverse(output: str, **fields: Any) -> None:
    """Show what an entity is linked to, and what those are linked to.

    \b
      clew traverse herald --depth 2
    """
    show(output, options.store().call("traverse", options.given(fields)), _tree)


@click.command()
@click.argument("start", metavar="A")
@click.argument("end", metavar="B")
@click.option("--depth", type=DEPTHS, help="The most links in a path. Default: 4.")
@click.option("-l", "--limit", type=click.IntRange(1, 50), help="The most paths to show. Default: 5.")
@where
def path(output: str, **fields: Any) -> None:
    """Show the shortest paths between two entities.

    \b
      clew path Marek Postgres
    """
    show(output, options.store().call("paths", options.given(fields)), _paths)


def _links(graph: Json) -> dict[str, dict[str, Json]]:
    """Each node's neighbours, with the most telling edge to each."""
    links: dict[str, dict[str, Json]] = {node["id"]: {} for node in graph["nodes"]}
    for edge in sorted(graph["edges"], key=lambda edge: (not edge["typed"], -edge["count"])):
        links[edge["source"]].setdefault(edge["target"], edge)
        links[edge["target"]].setdefault(edge["source"], edge)
    return links


def _step(edge: Json, node: Json) -> str:
    label = line(edge["label"])
    arrow = f"--{label}--" if not edge["typed"] else f"--{label}->" if edge["target"] == node["id"] else f"<-{label}--"
    return f"{paint(arrow, 'magenta')} {paint(line(node['name']), bold=True)}  {evidence(edge)}"


def _tree(graph: Json) -> Iterator[str]:
    """Each entity once, under a neighbour that is one link nearer the start."""
    nodes, links = {node["id"]: node for node in graph["nodes"]}, _links(graph)
    parents = {
        identifier: next((other for other in links[identifier] if nodes[other]["depth"] == node["depth"] - 1), None)
        for identifier, node in nodes.items()
    }

    def branches(parent: str, indent: str) -> Iterator[str]:
        for child, edge in links[parent].items():
            if parents[child] == parent:
                yield indent + _step(edge, nodes[child])
                yield from branches(child, indent + "    ")

    for root in (identifier for identifier, parent in parents.items() if parent is None):
        yield f"{paint(line(nodes[root]['name']), bold=True)}  {line(nodes[root]['type'])}"
        yield from branches(root, "  ")


def _paths(graph: Json) -> Iterator[str]:
    nodes, links = {node["id"]: node for node in graph["nodes"]}, _links(graph)
    for number, found in enumerate(graph["paths"]):
        yield ("\n" if number else "") + paint(line(nodes[found[0]]["name"]), bold=True)
        yield from (f"  {_step(links[one][other], nodes[other])}" for one, other in pairwise(found))
