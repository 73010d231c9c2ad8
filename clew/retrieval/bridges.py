"""Finding what the best hits link to: memories that share an entity with one, and documents that one refers to."""

from collections import Counter
from typing import NamedTuple

from clew.linking.links import Link
from clew.model.errors import StorageFailure
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Path

# A rough order of links. It picks the one that a path names, and the ones worth scoring in full.
ROLE_SHARE = {"subject": 0.7, "mention": 0.5}
ALREADY_NAMED = 0.3


class Bridge(NamedTuple):
    """The most specific link from a seed to a row. Between documents it has no entity."""

    link: Link
    specificity: float
    others: float
    """The summed specificity of the other links between the two."""
    namesakes: int
    """How many memories have the entity as their title."""

    def path(self) -> Path:
        link = self.link
        return Path(link.seed, "entity", link.entity_name) if link.entity_id else Path(link.seed, "document")


def find_bridges(evidence: Evidence, seeds: list[int]) -> list[Bridge]:
    graph, mask = evidence.indexes.graph, evidence.scope.mask
    evidence.notices += graph.notices
    try:
        found = graph.neighbours(seeds)
    except StorageFailure as failure:
        found = []
        evidence.notices.append(f"Links between entities were skipped. {failure}")
    # Having one author says nothing about what two memories mean.
    links = [
        link
        for link in found + _document_links(evidence, seeds)
        if link.row < len(mask) and mask[link.row] and "author" not in (link.role, link.seed_role)
    ]
    named = {named.entity.id for named in evidence.named}
    titled = Counter((link.seed, link.entity_id) for link in links if link.role == "title")
    best: dict[tuple[int, int], Bridge] = {}
    for link in links:
        namesakes = titled[link.seed, link.entity_id] if link.role == "title" else 1
        specificity = _specificity(link, namesakes) * (ALREADY_NAMED if link.entity_id in named else 1)
        if (known := best.get((link.seed, link.row))) is None:
            best[link.seed, link.row] = Bridge(link, specificity, 0.0, namesakes)
        elif specificity > known.specificity:
            best[link.seed, link.row] = Bridge(link, specificity, known.others + known.specificity, namesakes)
        else:
            best[link.seed, link.row] = known._replace(others=known.others + specificity)
    return list(best.values())


def _specificity(link: Link, namesakes: int) -> float:
    if link.role == "title":
        return float(namesakes**-0.3 * link.degree**-0.1)
    return float(ROLE_SHARE[link.role] * max(link.degree - 1, 1) ** -0.4)


def _document_links(evidence: Evidence, seeds: list[int]) -> list[Link]:
    linking = [memory for memory in evidence.memories(seeds).values() if memory.links]
    if not linking:
        return []
    with evidence.indexes.database.reading() as db:
        found = {memory.row: db.documents.linked_chunks(memory) for memory in linking}
    return [
        Link(seed, "", "", row, "mention", "mention", len(rows) + 1) for seed, rows in found.items() for row in rows
    ]
