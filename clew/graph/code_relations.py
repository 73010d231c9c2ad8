"""The code index's references as relations between entities. They are read from it each time, and not copied."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from clew.graph.code.index import VERBS
from clew.graph.index import GraphIndex
from clew.graph.linking.code_names import file_at
from clew.store.derived.code import FILE, IMPLEMENTS, CodeEdge, Symbol
from clew.store.derived.links import EntityRecord, Thing
from clew.store.tables import Tables

NAMES = {number: verb for verb, number in VERBS.items()}


class CodeRelation(NamedTuple):
    row: int
    """The chunk in which its source begins."""
    source: int
    verb: str
    target: int
    certain: bool


def touching(
    graph: GraphIndex, db: Tables, entities: Collection[EntityRecord], most: int | None = None
) -> tuple[list[CodeRelation], bool]:
    """Those that start or end at these, which are of one namespace; and whether `most` has cut those that end there."""
    if not (things := _things_in(graph, db, entities)):
        return [], False
    namespace, numbers = next(iter(entities)).namespace, {it.number for it in entities}
    graph.code.settle()
    with graph.code.edges.lock:
        own = [it.number for it in db.symbols.at(namespace, (it[1:] for it in things), with_locals=True)]
        inward = [graph.code.edges.into(own, verb, most) for verb in NAMES]
        edges = {edge for each in inward for edge in each}
        edges.update(edge for verb in NAMES for edge in graph.code.edges.out_of(own, verb))
        symbols = db.symbols.by_numbers({end for edge in edges for end in edge[:2]})
    found = _between_entities(graph, db, namespace, symbols, edges)
    cut = most is not None and any(len(each) >= most for each in inward)
    return [it for it in found if it.source in numbers or it.target in numbers], cut


def all_in(graph: GraphIndex, db: Tables, namespace: str) -> list[CodeRelation]:
    """As last settled."""
    files = [file.number for project in db.symbols.projects(namespace) for file in db.symbols.files(namespace, project)]
    symbols = {it.number: it for it in db.symbols.in_files(files)}
    return _between_entities(graph, db, namespace, symbols, db.code.edges(files))


def things_for(symbol: Symbol) -> list[Thing]:
    """Its own, and then those that it stands in. What is local to a function is no entity, and counts as that."""
    file = file_at(symbol.project, symbol.path)
    if symbol.kind == FILE:
        return [file]
    names = [*accumulate(symbol.name.split("."), "{}.{}".format)][::-1] if symbol.local else [symbol.name]
    return [Thing("identifier", symbol.project, symbol.path, name) for name in names] + [file] * bool(symbol.local)


def _things_in(graph: GraphIndex, db: Tables, entities: Collection[EntityRecord]) -> set[Thing]:
    """With those that a correction has merged into one of them."""
    things = {thing for it in entities if (thing := it.thing)}
    if entities:
        identities, keys = graph.linker.identities(db, next(iter(entities)).namespace), {it.key for it in entities}
        things.update(it for key in identities.corrected if (it := Thing.of(key)) and identities.resolve(key) in keys)
    return {it for it in things if it.type in ("identifier", "file")}


def _between_entities(
    graph: GraphIndex, db: Tables, namespace: str, symbols: dict[int, Symbol], edges: Iterable[CodeEdge]
) -> list[CodeRelation]:
    things = {number: things_for(symbol) for number, symbol in symbols.items()}
    known = graph.entities_for(db, namespace, {thing for each in things.values() for thing in each})
    numbers = {number: next(_shown(each, known), None) for number, each in things.items()}
    sites: dict[tuple[int, str, int], list[tuple[bool, int]]] = defaultdict(list)
    for edge in edges:
        source, target = numbers.get(edge.source), numbers.get(edge.target)
        if source and target and source != target:
            is_test = edge.test and not symbols[edge.target].test and edge.verb != IMPLEMENTS
            verb = "tests" if is_test else NAMES[edge.verb]
            sites[source, verb, target].append((bool(edge.certain), symbols[edge.source].row))
    return [CodeRelation(max(each)[1], *relation, max(each)[0]) for relation, each in sites.items()]


def _shown(things: list[Thing], known: dict[Thing, EntityRecord]) -> Iterator[int]:
    return (known[thing].number for thing in things if thing in known and known[thing].shown)
