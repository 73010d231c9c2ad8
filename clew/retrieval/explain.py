"""The evidence of a finished search, as `why` shows it. Nothing is scored here."""

import numpy as np

from clew.model.search import Dropped, Explanation, LinkFollowed, Stage
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Path, Ranking, shown
from clew.retrieval.trace import Trace

LINKS_SHOWN = 25
DROPPED_SHOWN = 10


def parts(evidence: Evidence, row: int, path: Path | None) -> dict[str, float]:
    """Each leg's own score, then what each signal added. A link's signals take the place of a direct hit's."""
    added: dict[str, float] = {}
    for scored in evidence.scored:
        for place in np.flatnonzero(scored.rows == row).tolist():
            if scored.paths is None or scored.paths[place] == path:
                own = {name: values[place] * getattr(evidence.weights, name) for name, values in scored.signals.items()}
                added = own if scored.paths else added | own
    legs = {
        "bm25": evidence.keywords.total[row],
        "cosine": evidence.cosines.get(row),
        "rerank_logit": evidence.logits.get(row),
    }
    found = legs | {name: value for name, value in added.items() if abs(value) > 0.005}
    return {name: round(float(value), 4) for name, value in found.items() if value is not None}


def explanation(evidence: Evidence, trace: Trace, ranking: Ranking, on_page: int) -> Explanation:
    links = _links(evidence)
    left = list(enumerate(ranking.top(len(ranking.rows))))[on_page:]
    left = left[:DROPPED_SHOWN] + [each for each in left[DROPPED_SHOWN:] if each[1][0] in evidence.crowded]
    rows = [row for _, _, top in trace.stages for row, _ in top] + [row for _, (row, _) in left]
    memories = evidence.memories(rows + evidence.seeds + [row for link in links for row in (link[1], link[2].seed)])
    ids = {row: memory.id for row, memory in memories.items()}
    limit = evidence.plan.limit

    def reason(place: int, row: int) -> str:
        if place < limit:
            return "over the token budget"
        return evidence.crowded.get(row) or f"ranked {place + 1}, below the limit of {limit}"

    return Explanation(
        terms=list(dict.fromkeys(term.word for term in evidence.terms)),
        entities=[named.entity.name for named in evidence.named],
        stages=[
            Stage(name=name, took_ms=round(took, 2), top=[(ids[row], shown(score)) for row, score in top if row in ids])
            for name, took, top in trace.stages
        ],
        seeds=[ids[row] for row in evidence.seeds if row in ids],
        links=[
            LinkFollowed(
                id=ids[row],
                seed=ids[path.seed],
                link=path.link,
                entity=path.entity,
                strength=shown(min(kept, 0)),
                score=shown(min(score, 0)),
            )
            for score, row, path, kept in links
            if row in ids and path.seed in ids
        ],
        dropped=[
            Dropped(id=ids[row], text=memories[row].text[:200], score=shown(score), reason=reason(place, row))
            for place, (row, score) in left
            if row in ids
        ],
    )


def _links(evidence: Evidence) -> list[tuple[float, int, Path, float]]:
    """The best links: their score, row and path, and how much of the seed's score they kept."""
    found = [
        (float(score), int(row), path, float(score - seed))
        for scored in evidence.scored
        if scored.paths and "seed" in scored.signals
        for score, row, path, seed in zip(scored.total, scored.rows, scored.paths, scored.signals["seed"], strict=True)
    ]
    return sorted(found, key=lambda link: -link[0])[:LINKS_SHOWN]
