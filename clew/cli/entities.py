"""Looking entities up, walking the graph and correcting it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import click

from clew.cli import cards, options
from clew.cli.code import from_the_top, listed
from clew.cli.terminal import counted, line, notice, paint, short, show, show_page, table, when
from clew.client.transport import Json
from clew.model import limits, sections

where = options.stacked(options.namespace, options.output)
by_name = options.stacked(
    click.option(
        "--project-name", "project", metavar="NAME", help="Whose code a name means. Default: the current one."
    ),
    where,
)
DEPTHS = click.IntRange(1, limits.TRAVERSAL_DEPTH)


@click.group()
def entity() -> None:
    """Look up and correct people, services and other named things.

    Every correction can be undone, and survives `reindex` and `export`.

    \b
      clew entity show herald
    """


@entity.command("show")
@click.argument("id", metavar="NAME")
@click.option("-l", "--limit", type=click.IntRange(1, limits.PAGE_ITEMS), help="The most entries in each list.")
@by_name
def show_(output: str, **fields: Any) -> None:
    """Show an entity's aliases, relations, memories and place in the graph.

    NAME may also be a function, a type, a file, a folder, path:line, a tag or a commit's hash.

    \b
      clew entity show herald
    """
    show(output, _ask("entity", fields), _context)


@entity.command("list")
@click.argument("name", required=False)
@click.option("--type", help="Such as person, service, technology, identifier, file or directory.")
@options.all_namespaces
@options.paging
@where
def list_(output: str, **fields: Any) -> None:
    """List entities, or find them by name, alias or prefix.

    \b
      clew entity list her
      clew entity list --type person
    """
    page = options.store().call("entities", options.given(fields))
    show_page(output, page, _directory, "No entity found.")
    if output == "text" and page["suggestions"]:
        notice(f"Did you mean: {line(', '.join(page['suggestions']))}?")
    elif output == "text" and page["similar"]:
        notice(f"Similar names: {line(', '.join(it['name'] for it in page['similar']))}")


@entity.command()
@click.argument("id", metavar="NAME")
@options.paging
@by_name
def relations(output: str, **fields: Any) -> None:
    """List all of an entity's relations, then what it is mentioned with.

    \b
      clew entity relations herald
    """
    page = _ask("entity_relations", fields)
    show_page(output, page, lambda items: (_relation(fields["id"], item) for item in items), "It has no links.")


@entity.command()
@click.argument("id", metavar="NAME")
@click.argument("other", required=False)
@options.paging
@by_name
def memories(output: str, **fields: Any) -> None:
    """List the memories that name an entity, or both of two, newest first.

    \b
      clew entity memories herald Marek
    """
    page = _ask("entity_memories", fields)
    show_page(output, page, lambda items: map(cards.summary, items), "There is no such memory.")


@entity.command()
@click.argument("name")
@click.argument("other", metavar="ALIAS")
@where
def alias(output: str, **fields: Any) -> None:
    """Give an entity another name. Earlier memories that use it are linked too.

    \b
      clew entity alias herald postie
    """
    _correct("alias", output, fields)


@entity.command()
@click.argument("name")
@click.argument("other", metavar="INTO")
@where
def merge(output: str, **fields: Any) -> None:
    """Make two entities one. The second keeps its name.

    \b
      clew entity merge ledger herald
    """
    _correct("merge", output, fields)


@entity.command()
@click.argument("name")
@click.argument("other", metavar="[SPELLING]", required=False)
@where
def split(output: str, **fields: Any) -> None:
    """Separate a spelling from the entity that it was taken for.

    \b
      clew entity split herald postie
    """
    _correct("split", output, fields)


@entity.command()
@click.argument("name")
@where
def ignore(output: str, **fields: Any) -> None:
    """Stop treating a word as an entity.

    \b
      clew entity ignore Marek
    """
    _correct("ignore", output, fields)


@entity.command()
@click.argument("name")
@click.option("--type", help="Such as person or service.")
@where
def declare(output: str, **fields: Any) -> None:
    """Treat a word as an entity, or set its type.

    \b
      clew entity declare herald --type service
    """
    _correct("declare", output, fields)


@entity.command()
@options.all_namespaces
@options.paging
@where
def corrections(output: str, **fields: Any) -> None:
    """List the corrections, newest first.

    \b
      clew entity corrections
    """
    page = options.store().call("corrections", options.given(fields))
    show_page(output, page, _corrections, "No corrections have been made.")


@entity.command()
@click.argument("id")
@options.output
def undo(id: str, output: str) -> None:
    """Undo a correction, by the id that it printed.

    \b
      clew entity undo ID
    """
    show(output, options.store().call("undo_correction", {"id": id}), lambda body: [f"Undone: {_stated(body)}"])


@click.command()
@click.argument("name", metavar="A")
@click.argument("verb")
@click.argument("other", metavar="B")
@where
def relate(output: str, **fields: Any) -> None:
    """State a relation between two entities.

    \b
      clew relate herald "depends on" Postgres
    """
    _correct("relate", output, fields)


def _ask(operation: str, fields: Json) -> Json:
    names = {name: from_the_top(fields[name]) for name in ("id", "other", "start", "end") if fields.get(name)}
    return options.store().call(operation, options.given(fields | names))


def _directory(items: list[Json]) -> Iterator[str]:
    several = len({it["project"] for it in items if "project" in it}) > 1
    places = [f"{sections.entity_place(it)} {it.get('project', '') * several}".strip() for it in items]
    columns = ("name", "type", "mentions", "namespace")
    rows = ([*(it[c] for c in columns), *[place] * any(places)] for it, place in zip(items, places, strict=True))
    return table([column.upper() for column in columns] + ["PLACE"] * any(places), rows)


def _named(entity: Json, bold: bool = False) -> str:
    place = sections.entity_place(entity)
    return paint(line(entity["name"]), bold=bold) + (f" {paint(line(place), 'blue')}" if place else "")


def _correct(action: str, output: str, fields: Json) -> None:
    def render(body: Json) -> Iterator[str]:
        yield f"{'Already so' if body['outcome'] == 'unchanged' else 'Done'}: {_stated(body)}"
        yield paint(f"To undo it: clew entity undo {short(body['id'])}", dim=True)

    show(output, options.store().call("correct", options.given(fields) | {"action": action}), render)


def _stated(correction: Json) -> str:
    return line(" ".join(filter(None, (correction[field] for field in ("action", "name", "verb", "other", "type")))))


def _corrections(items: list[Json]) -> Iterator[str]:
    rows = ((short(item["id"]), when(item["created_at"]), item["namespace"], _stated(item)) for item in items)
    return table(("ID", "MADE", "NAMESPACE", "CORRECTION"), rows)


def evidence(link: Json) -> str:
    """The memories that state a relation."""
    cited = [short(identifier) for identifier in link["memories"][:3]]
    cited += [f"{link['count'] - len(cited)} more"] if link["count"] > len(cited) else []
    said = ["declared"] * link["declared"] + ["likely"] * ("certain" in link) + cited
    return paint(f"({', '.join(said)})", dim=True)


def _relation(name: str, relation: Json) -> str:
    ends = [line(name), _named(relation["entity"])]
    subject, target = ends[::-1] if relation["direction"] == "in" else ends
    return f"{subject} {paint(line(relation['verb']), 'magenta')} {target}  {evidence(relation)}"


def _context(body: Json) -> Iterator[str]:
    name, place = line(body["name"]), body["place"]
    yield f"{paint(name, bold=True)}  {line(body['type'])}, in {counted(body['mentions'], 'memory', 'memories')}"
    if body["aliases"]:
        yield f"Also: {line(', '.join(body['aliases']))}"
    if not (body.get("project") or body["areas"]):
        yield f"Linked to {counted(place['degree'], 'entity', 'entities')}; centrality {place['centrality']:.2f}"
        if place["community"]:
            yield f"Community: {line(', '.join(other['name'] for other in place['community']))}"
    yield from listed(sections.of_entity(body), limits.PAGE_ITEMS)
    if relations := sections.unlisted_relations(body):
        yield paint("\nRelations", bold=True)
    yield from (f"  {_relation(name, dict(relation))}" for relation in relations)
    if body["memories"]:
        yield paint("\nMemories", bold=True)
    yield from (f"  {cards.summary(memory)}" for memory in body["memories"])


@click.command()
@click.argument("id", metavar="NAME")
@click.option("--depth", type=DEPTHS, help="How many links to follow. Default: 2.")
@click.option("-l", "--limit", type=click.IntRange(1, limits.TRAVERSAL_NODES), help="The most entities to show.")
@by_name
def traverse(output: str, **fields: Any) -> None:
    """Show what an entity is linked to, and what those are linked to.

    \b
      clew traverse herald --depth 2
    """
    show(output, _ask("traverse", fields), _tree)


@click.command()
@click.argument("start", metavar="A")
@click.argument("end", metavar="B")
@click.option("--depth", type=DEPTHS, help="The most links in a path. Default: 4.")
@click.option("-l", "--limit", type=click.IntRange(1, 50), help="The most paths to show. Default: 5.")
@by_name
def path(output: str, **fields: Any) -> None:
    """Show the shortest paths between two entities.

    \b
      clew path Marek Postgres
    """
    show(output, _ask("paths", fields), _paths)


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
    return f"{paint(arrow, 'magenta')} {_named(node, bold=True)}  {evidence(edge)}"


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
        yield f"{_named(nodes[root], bold=True)}  {line(nodes[root]['type'])}"
        yield from branches(root, "  ")


def _paths(graph: Json) -> Iterator[str]:
    nodes, links = {node["id"]: node for node in graph["nodes"]}, _links(graph)
    for number, found in enumerate(graph["paths"]):
        yield ("\n" if number else "") + _named(nodes[found[0]], bold=True)
        yield from (f"  {_step(links[one][other], nodes[other])}" for one, other in pairwise(found))
