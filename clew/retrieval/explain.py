"""The evidence of a finished search, as `why` shows it. Nothing is scored here."""

import numpy as np

from clew.model.search import Dropped, Explanation, LinkFollowed, Reordered, Stage
from clew.retrieval.crowding import crowded
from clew.retrieval.fusion import Matches
from clew.retrieval.ranking import Lap, Path, Ranking, shown
from clew.retrieval.reader import Reader

LINKS_SHOWN = 25
DROPPED_SHOWN = 10


def evidence(row: int, ranking: Ranking, matches: Matches) -> dict[str, float]:
    """Each leg's own score, then what each signal added. A link's signals take the place of a direct hit's."""
    weights, path = matches.plan.weights, ranking.paths.get(row)
    added: dict[str, float] = {}
    for scored in ranking.scored:
        for place in np.flatnonzero(scored.rows == row).tolist():
            if scored.paths is None or scored.paths[place] == path:
                own = {name: values[place] * getattr(weights, name) for name, values in scored.signals.items()}
                added = own if scored.paths else added | own
    legs = {
        "bm25": matches.keywords.total[row],
        "cosine": matches.meaning.cosines([row]).get(row),
        "rerank_logit": ranking.logits.get(row),
    }
    found = legs | {name: value for name, value in added.items() if abs(value) > 0.005}
    return {name: round(float(value), 4) for name, value in found.items() if value is not None}


def explanation(ranking: Ranking, matches: Matches, reader: Reader, laps: list[Lap], on_page: set[str]) -> Explanation:
    links, moved_down, limit = _links(ranking), crowded(ranking), matches.plan.limit
    kept = {row for row, memory in reader.memories(ranking.rows[:limit].tolist()).items() if memory.id in on_page}
    left = [(place, hit) for place, hit in enumerate(ranking.top(len(ranking.rows))) if hit[0] not in kept]
    left = left[:DROPPED_SHOWN] + [each for each in left[DROPPED_SHOWN:] if each[1][0] in moved_down]
    rows = [row for lap in laps for row, _ in lap.leaders] + [row for _, (row, _) in left]
    rows += [row for pair in ranking.lifted.values() for row in (pair.earlier, pair.later)]
    memories = reader.memories([*rows, *ranking.seeds, *(row for link in links for row in (link[1], link[2].seed))])
    ids = {row: memory.id for row, memory in memories.items()}

    def reason(place: int, row: int) -> str:
        if place < limit:
            causes = {
                "below min_relevance": matches.plan.min_relevance,
                "over the token budget": matches.plan.max_tokens,
            }
            return " or ".join(cause for cause, applies in causes.items() if applies)
        return moved_down.get(row) or f"ranked {place + 1}, below the limit of {limit}"

    return Explanation(
        terms=list(dict.fromkeys(term.word for term in matches.terms)),
        entities=[named.entity.name for named in matches.names.named],
        stages=[
            Stage(name=name, took_ms=round(took, 2), top=[(ids[row], shown(score)) for row, score in top if row in ids])
            for name, took, top in laps
        ],
        seeds=[ids[row] for row in ranking.seeds if row in ids],
        links=[
            LinkFollowed(
                id=ids[row],
                seed=ids[path.seed],
                link=path.link,
                entity=path.entity,
                relation=path.relation,
                words=path.words,
                strength=shown(min(kept, 0)),
                score=shown(min(score, 0)),
            )
            for score, row, path, kept in links
            if row in ids and path.seed in ids
        ],
        reordered=[
            Reordered(id=ids[row], above=ids[pair.earlier], reason=pair.reason)
            for row, pair in ranking.lifted.items()
            if row in ids and pair.earlier in ids
        ],
        dropped=[
            Dropped(id=ids[row], text=memories[row].text[:200], score=shown(score), reason=reason(place, row))
            for place, (row, score) in left
            if row in ids
        ],
    )


def _links(ranking: Ranking) -> list[tuple[float, int, Path, float]]:
    """The best links: their score, row and path, and how much of the seed's score they kept."""
    found = [
        (float(score), int(row), path, float(score - seed))
        for scored in ranking.scored
        if scored.paths and (seeds := scored.signals.get("seed", scored.signals.get("chain_start"))) is not None
        for score, row, path, seed in zip(scored.total, scored.rows, scored.paths, seeds, strict=True)
    ]
    best = {(link[1], link[2].seed): link for link in sorted(found, key=lambda link: link[0])}
    return sorted(best.values(), key=lambda link: -link[0])[:LINKS_SHOWN]
