"""The evidence of a finished search, as `why` shows it. Nothing is scored here."""

from clew.model.search import Dropped, Explanation, LinkFollowed, Stage
from clew.retrieval.evidence import Candidate, Evidence
from clew.retrieval.trace import Trace

LINKS_SHOWN = 25
DROPPED_SHOWN = 10


def parts(evidence: Evidence, candidate: Candidate) -> dict[str, float]:
    row = candidate.row
    legs = {"bm25": float(evidence.keywords.total[row]), "cosine": evidence.cosines.get(row)}
    return {name: round(value, 4) for name, value in (legs | candidate.parts).items() if value is not None}


def explanation(evidence: Evidence, trace: Trace, candidates: list[Candidate], shown: int) -> Explanation:
    links = sorted(evidence.followed, key=lambda link: -link[3])[:LINKS_SHOWN]
    near = shown + DROPPED_SHOWN
    left = [
        (place, each)
        for place, each in enumerate(candidates)
        if place >= shown and (place < near or each.row in evidence.crowded)
    ]
    rows = [row for _, _, top in trace.stages for row, _ in top] + [each.row for _, each in left] + evidence.seeds
    memories = evidence.memories(rows + [row for link in links for row in (link[0], link[1].seed)])
    ids = {row: memory["id"] for row, memory in memories.items()}

    def reason(place: int, row: int) -> str:
        if place < evidence.plan.limit:
            return "over the token budget"
        return evidence.crowded.get(row) or f"ranked {place + 1}, below the limit of {evidence.plan.limit}"

    return Explanation(
        terms=list(dict.fromkeys(term.word for term in evidence.terms)),
        entities=[named.entity.name for named in evidence.named],
        stages=[
            Stage(
                name=name, took_ms=round(took, 2), top=[(ids[row], round(score, 4)) for row, score in top if row in ids]
            )
            for name, took, top in trace.stages
        ],
        seeds=[ids[row] for row in evidence.seeds if row in ids],
        links=[
            LinkFollowed(
                id=ids[row],
                seed=ids[path.seed],
                link=path.link,
                entity=path.entity,
                strength=round(strength, 4),
                score=round(score, 4),
            )
            for row, path, strength, score in links
            if row in ids and path.seed in ids
        ],
        dropped=[
            Dropped(
                id=ids[each.row],
                text=memories[each.row]["text"][:200],
                score=round(each.score, 4),
                reason=reason(place, each.row),
            )
            for place, each in left[: 2 * DROPPED_SHOWN]
            if each.row in ids
        ],
    )
