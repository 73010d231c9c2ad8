"""The whole graph, as a response or as a document that is written bit by bit.

Edges can outnumber memories a hundred to one, so they are held as arrays and become objects only as they are written.
"""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.sax.saxutils import escape

import numpy as np

from clew.graph import code_relations, walks
from clew.graph.exploring import CITED
from clew.graph.index import GraphIndex, to_ref, to_refs
from clew.graph.walks import CROWD, Member, linked_pairs
from clew.model.entities import CO_MENTION, ExportedGraph
from clew.store.derived.links import RelationRecord
from clew.store.tables import Tables

Fields = dict[str, Any]
BLOCK_ITEMS = 500
STRONGEST, ALL_CLUSTERED = 5, 20_000
"""Past ALL_CLUSTERED edges, clusters are found from each entity's STRONGEST."""
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
GRAPHML_KEYS = {
    "all": {"label": "string"},
    "node": dict.fromkeys(("name", "type", "namespace", "project", "path", "lines"), "string")
    | {"mentions": "long", "community": "long"},
    "edge": {"typed": "boolean", "memories": "string", "count": "long", "declared": "boolean", "certain": "boolean"},
}


class WholeGraph:
    """It reads all that it needs at once, so that a slow reader holds nothing in the store."""

    def __init__(self, graph: GraphIndex, db: Tables, namespaces: list[str]) -> None:
        entities = db.entities.of_namespaces(namespaces)
        self._listed, self._entities = entities.values(), sorted(entities.values(), key=lambda entity: entity.id)
        places = {entity.number: place for place, entity in enumerate(self._entities)}
        self._refs = to_refs(db, [entity for entity in self._entities if entity.thing])
        members: dict[int, list[Member]] = defaultdict(list)
        for row, role, entity, given in db.mentions.live_of(entities):
            members[row].append(Member(role, places[entity], given))
        stated = [it for it in db.relations.starting_at(entities) if it.target in entities]
        in_code = [it for namespace in namespaces for it in code_relations.all_in(graph, db, namespace)]
        self._likely = {(places[it.source], it.verb, places[it.target]) for it in in_code if not it.certain}
        self._likely -= {(places[it.source], it.verb, places[it.target]) for it in stated if self._likely}
        stated += (RelationRecord(*it[:4]) for it in in_code)
        self._verbs = [*sorted({it.verb for it in stated}), CO_MENTION]
        verbs = {verb: place for place, verb in enumerate(self._verbs[:-1])}
        typed = {frozenset((places[it.source], places[it.target])) for it in stated}
        found = array("q", (n for it in stated for n in (places[it.source], places[it.target], verbs[it.verb], it.row)))
        for row, named in members.items():
            for one, other in linked_pairs(named):
                if frozenset(pair := sorted((one.entity, other.entity))) not in typed:
                    found.extend((*pair, len(verbs), row))
        rows = {*members, *(it.row for it in stated)}
        self._ids = db.memories.ids(rows)
        self._group(np.array(found).reshape(-1, 4), db.facets.times(rows))
        crowded = sum(len(named) > CROWD and not all(it.given for it in named) for named in members.values())
        notice = (
            f"{crowded} memories name more than {CROWD} entities; those are linked to each memory's main ones only."
        )
        self.notices = [*[notice] * bool(crowded), *graph.all_notices]

    def nodes(self) -> Iterator[Fields]:
        communities = walks.clusters([entity.id for entity in self._entities], self._strongest())
        for entity in self._listed:
            ref = self._refs.get(entity.number) or to_ref(entity)
            yield {**ref.model_dump(), "mentions": entity.live, "depth": None, "community": communities[entity.id]}

    def edges(self) -> Iterator[Fields]:
        """The typed first, then those that most memories state."""
        for start in range(0, len(self._edges), BLOCK_ITEMS):
            for source, target, verb, first, count, declared in self._edges[start : start + BLOCK_ITEMS].tolist():
                cited = self._rows[first : first + min(count, CITED)].tolist()
                yield {
                    "source": self._entities[source].id,
                    "target": self._entities[target].id,
                    "label": self._verbs[verb],
                    "typed": verb < len(self._verbs) - 1,
                    "memories": [self._ids[row] for row in cited if row in self._ids],
                    "count": count,
                    "declared": bool(declared),
                } | ({"certain": False} if (source, self._verbs[verb], target) in self._likely else {})

    def _group(self, found: Any, times: dict[int, int]) -> None:
        """From a line of source, target, verb and row for each statement, to one for each edge."""
        distinct, places = np.unique(found[:, 3], return_inverse=True)
        ages = np.array([-times.get(row, 0) for row in distinct.tolist()], np.int64)[places]
        found = found[np.lexsort((-found[:, 3], ages, found[:, 3] < 0, *found.T[2::-1]))]
        self._rows = found[:, 3].copy()
        firsts = np.flatnonzero(np.diff(found[:, :3], axis=0, prepend=-1).any(axis=1))
        sizes = np.diff(firsts, append=len(found))
        counts = np.add.reduceat(self._rows > 0, firsts, dtype=np.int64) if len(firsts) else sizes
        edges = np.column_stack([found[firsts, :3], firsts, counts, counts < sizes])
        self._edges = edges[np.lexsort((-counts, edges[:, 2] == len(self._verbs) - 1))]

    def _strongest(self) -> list[tuple[int, int, int]]:
        edges = self._edges
        if len(edges) > ALL_CLUSTERED:
            # The edges are in order of strength, so an entity's first ones are its strongest.
            ends = edges[:, :2].ravel()
            order = ends.argsort(kind="stable")
            turns = np.arange(len(order)) - ends[order].searchsorted(ends[order])
            edges = edges[np.unique(order[turns < STRONGEST] // 2)]
        weights = edges[:, 4] + (edges[:, 2] < len(self._verbs) - 1)
        return list(zip(edges[:, 0].tolist(), edges[:, 1].tolist(), weights.tolist(), strict=True))


def as_response(graph: WholeGraph, graphml: bool) -> ExportedGraph:
    if graphml:
        return ExportedGraph(nodes=[], edges=[], notices=graph.notices, graphml="".join(_graphml(graph)))
    return ExportedGraph.model_validate({"nodes": graph.nodes(), "edges": graph.edges(), "notices": graph.notices})


def as_json(graph: WholeGraph, graphml: bool) -> Iterator[str]:
    """The text of `as_response`, in blocks. It is all ASCII, so it is safe to print."""
    for opening, items in (('{"nodes":[', graph.nodes()), ('],"edges":[', graph.edges())):
        yield opening
        for number, block in enumerate(() if graphml else _blocks(items)):
            yield "," * bool(number) + json.dumps(block, separators=(",", ":"))[1:-1]
    yield f'],"truncated":false,"notices":{json.dumps(graph.notices)},"graphml":'
    if graphml:
        yield '"'
        yield from (json.dumps(block)[1:-1] for block in _graphml(graph))
    yield '"}' if graphml else "null}"


def _graphml(graph: WholeGraph) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="utf-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, keys in GRAPHML_KEYS.items():
        for name, kind in keys.items():
            yield f'  <key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '  <graph edgedefault="directed">\n'
    for nodes in _blocks(graph.nodes()):
        yield "".join(f'    <node id="{it["id"]}">{_data(it | {"label": it["name"]}, "node")}</node>\n' for it in nodes)
    for edges in _blocks(enumerate(graph.edges())):
        yield "".join(
            f'    <edge id="e{number}" source="{it["source"]}" target="{it["target"]}">'
            f"{_data(it | {'memories': ' '.join(it['memories'])}, 'edge')}</edge>\n"
            for number, it in edges
        )
    yield "  </graph>\n</graphml>\n"


def _data(fields: Fields, owner: str) -> str:
    names = (name for name in ("label", *GRAPHML_KEYS[owner]) if name in fields)
    return "".join(f'<data key="{name}">{_text(fields[name])}</data>' for name in names)


def _text(value: str | int | tuple[int, int]) -> str:
    if isinstance(value, tuple):
        return "{}-{}".format(*value)
    return escape(NOT_XML.sub("", value)) if isinstance(value, str) else str(value).lower()


def _blocks(items: Iterator[Any]) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(items, BLOCK_ITEMS)), [])
