"""What a search asks of the graph. A mask gives the rows that it may see, and applies before any count or limit."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.graph.index import HUB_DEGREE, UNTYPED, GraphIndex, to_refs
from clew.graph.linking import lexicon
from clew.graph.linking.code_names import PLACE, CodeNames, Context, Form, Written, written_as_code
from clew.graph.linking.findings import Reach
from clew.graph.linking.lexicon import Match, Words
from clew.index.catalog import Mask, Rows
from clew.model.search import EntityRef
from clew.store.derived.facets import code
from clew.store.derived.links import (
    AUTHOR,
    FOLDER,
    MENTION,
    SUBJECT,
    EntityRecord,
    MentionRecord,
    RelationRecord,
    Thing,
)
from clew.store.tables import Tables
from clew.text.vocabulary import FUNCTION_WORDS

MOST_ABOUT, MOST_MENTIONING = 200, 30
"""How many of a hub's memories a link leads to: of those that are about it, and of those that mention it."""
MOST_NAMED_ROWS = 2_000
MOST_NAMESAKES = 20
JOINED_WORDS, SHORT_QUESTION = 4, 30


class Named(NamedTuple):
    """An entity that a query names."""

    entity: EntityRef
    span: tuple[int, int]
    rows: Rows
    """Its visible memories: the strongest role first, then the newest."""
    roles: Rows
    number: int


class Reachable(NamedTuple):
    """The memories that an entity leads to, and its role in each."""

    rows: Rows
    roles: Rows
    degree: int
    """How many visible memories name it."""
    about: int
    """How many of those are about it."""


def named(graph: GraphIndex, query: str, namespaces: Iterable[str], mask: Mask) -> list[Named]:
    """The entities that a query names, in its order. Where names overlap, the longest counts.

    A name that fits several definitions has the memories of them all.
    """
    words = Words.of(query)
    found = []
    with graph.database.reading() as db:
        for namespace in namespaces:
            [matches] = lexicon.find(db, namespace, [words])
            plain = {(words.starts[it.first], words.ends[it.last]) for it in matches if _is_meant(query, words, it)}
            code = _code_in(db, namespace, query, words) if db.lessons.beginning_names(namespace, [PLACE]) else {}
            taken = bytearray(len(query))
            seen: set[int] = set()
            for start, end in sorted(plain | code.keys(), key=lambda span: (span[0] - span[1], span[0])):
                if any(taken[start:end]):
                    continue
                things = code.get((start, end))
                meant = list(graph.entities_for(db, namespace, things).values()) if things else []
                if (start, end) in plain and (entity := graph.entity_named(db, namespace, query[start:end])):
                    meant.insert(len(meant) if entity.type in UNTYPED else 0, entity)
                if meant:
                    taken[start:end] = b"\1" * (end - start)
                    entity, rows, roles = _together(graph, db, meant, mask)
                    if entity.number not in seen:
                        seen.add(entity.number)
                        found.append(
                            Named(to_refs(db, [entity])[entity.number], (start, end), rows, roles, entity.number)
                        )
    return sorted(found, key=lambda each: each.span)


def _maybe_code(query: str, words: Words) -> Iterator[tuple[Written, int]]:
    """Each with its end. A question is written less carefully than a note: `merge lines` may be `merge_lines`."""
    for it in written_as_code(query):
        yield it, it.start + len(it.text)
    for at, (start, end) in enumerate(zip(words.starts, words.ends, strict=True)):
        word = query[start:end]
        if _is_part_of_a_name(query, start, end):
            continue
        if len(words.folded) == 1 or not (word[at == 0 :].islower() or words.folded[at] in FUNCTION_WORDS):
            yield Written(word, Form.MARKED if len(words.folded) == 1 else Form.SHAPED, start), end
        for last in range(at + 1, min(at + JOINED_WORDS, len(words.folded)) if at < SHORT_QUESTION else 0):
            yield Written("_".join(words.folded[at : last + 1]), Form.SHAPED, start), words.ends[last]


def _code_in(db: Tables, namespace: str, query: str, words: Words) -> dict[tuple[int, int], list[Thing]]:
    written = list(_maybe_code(query, words))
    known = CodeNames(db, namespace, {it.text for it, _ in written})
    found: dict[tuple[int, int], list[Thing]] = {}
    for (name, form, start), end in written:
        any_case = len(words.folded) == 1 or "_" in name
        if (start, end) not in found and (things := known.meant(name, form, Context(), any_case)):
            found[start, end] = things[:MOST_NAMESAKES]
    return found


def _together(
    graph: GraphIndex, db: Tables, entities: list[EntityRecord], mask: Mask
) -> tuple[EntityRecord, Rows, Rows]:
    """The first that has visible memories, and the rows and roles of all. Lying in a folder is not naming it."""
    each = [_visible(*graph.rows_of(db, entity), mask) for entity in entities]
    first = next((entity for entity, (rows, _) in zip(entities, each, strict=True) if len(rows)), entities[0])
    rows, roles = each[0]
    if len(each) > 1:
        rows, roles = (np.concatenate(column) for column in zip(*each, strict=True))
        order = np.lexsort((-rows, roles))
        order = order[np.sort(np.unique(rows[order], return_index=True)[1])]
        rows, roles = rows[order], roles[order]
    count = min(int(roles.searchsorted(FOLDER)), MOST_NAMED_ROWS)
    return first, rows[:count], roles[:count]


def ways_out(graph: GraphIndex, rows: Sequence[int], most: int) -> list[MentionRecord]:
    """The mentions in these rows that may lead on, about `most` for each: what a row is about, then the rarest.

    Having one author says nothing about what two memories mean, so an author leads nowhere. Nor does
    the release or the folder that they are in.
    """
    with graph.database.reading() as db:
        mentions = db.mentions.in_rows(rows)
    onward = [it for it in mentions if it.role < AUTHOR and max(it.entity.degree, it.entity.shown) > 1]
    onward.sort(key=lambda mention: (mention.role > SUBJECT, mention.entity.degree, mention.entity.id))
    return onward[: most * len(rows)]


def reach(
    graph: GraphIndex, entities: Iterable[EntityRecord], mask: Mask, promise: NDArray[np.float32]
) -> dict[int, Reachable]:
    """By each entity's number. Of a hub's memories, those with the highest `promise` are taken, then the newest."""
    distinct = {entity.number: entity for entity in entities}
    hubs = [entity for entity in distinct.values() if entity.degree > HUB_DEGREE]
    with graph.database.reading() as db:
        found = {hub.number: _narrowed(*_visible(*graph.rows_of(db, hub), mask), promise) for hub in hubs}
    edges = np.array(graph.projection.mentions_of(sorted(distinct.keys() - found.keys())), np.int64).reshape(-1, 4)
    edges = edges[(edges[:, 1] > 0) & mask.take(edges[:, 1], mode="clip")]
    numbers, rows, roles, _ = edges[np.lexsort((-edges[:, 1], edges[:, 2], edges[:, 0]))].T
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    if len(starts):
        about, linking = (np.add.reduceat(roles <= role, starts, dtype=int).tolist() for role in (SUBJECT, MENTION))
        degrees = np.diff(starts, append=len(rows)).tolist()
        for start, size, *counts in zip(starts.tolist(), linking, degrees, about, strict=True):
            found[int(numbers[start])] = Reachable(rows[start : start + size], roles[start : start + size], *counts)
    return found


def relations(graph: GraphIndex, entities: Iterable[int], outward: bool, verbs: Iterable[str]) -> list[RelationRecord]:
    """The relations with one of these verbs that start at these entities, or else that end at them; visible or not."""
    by_code = {code(verb): verb for verb in verbs}
    found = graph.projection.relations_of(sorted(entities), outward, list(by_code)) if by_code else []
    return sorted(RelationRecord(row, source, by_code[verb], target) for row, source, verb, target in found)


def _visible(rows: Rows, roles: Rows, mask: Mask) -> tuple[Rows, Rows]:
    """Rows newer than the mask are clipped to its last place, which is always empty."""
    kept = mask.take(rows, mode="clip")
    return rows[kept], roles[kept]


def _narrowed(rows: Rows, roles: Rows, promise: NDArray[np.float32]) -> Reachable:
    about, linking = roles.searchsorted([MENTION, AUTHOR]).tolist()
    if len(rows) <= HUB_DEGREE:
        return Reachable(rows[:linking], roles[:linking], len(rows), about)
    best_about = _best(promise[rows[:about]], MOST_ABOUT)
    kept = np.concatenate([best_about, about + _best(promise[rows[about:linking]], MOST_MENTIONING)])
    return Reachable(rows[kept], roles[kept], len(rows), about)


def _best(values: NDArray[np.float32], count: int) -> Rows:
    """The places of the highest. Of equals, the earlier are taken."""
    if len(values) <= count:
        return np.arange(len(values))
    places = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return places[np.argsort(-values[places], kind="stable")[:count]]


def _is_meant(query: str, words: Words, match: Match) -> bool:
    """Case does not matter, unless the name is also everyday English: `go` is not Go, and `the who` is no band."""
    start, end = words.starts[match.first], words.ends[match.last]
    if match.last - match.first + 1 == len(words.folded):
        return True
    if _is_part_of_a_name(query, start, end):
        return False
    capitalised = not query[start + (match.first == 0) : end].islower()
    if all(word in FUNCTION_WORDS for word in words.folded[match.first : match.last + 1]):
        return capitalised and end - start > 1
    return capitalised or match.first < match.last or any(it.reach > Reach.IN_CAPITALS for it in match.lessons)


def _is_part_of_a_name(query: str, start: int, end: int) -> bool:
    """As `worker` is in `worker-1`."""
    sides = query[max(0, start - 2) : start][::-1], query[end : end + 2]
    return any(len(it) == 2 and (it[0] == "_" or (it[0] == "-" and it[1].isdigit())) for it in sides)
