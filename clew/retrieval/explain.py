"""Why each result of a finished search is there: in numbers, and in a sentence or two. Nothing is scored here."""

from collections.abc import Iterator, Mapping

import numpy as np

from clew.model.injection import flat
from clew.model.search import Dropped, Explanation, Hit, LinkFollowed, Reordered, SearchResponse, Stage, Via
from clew.retrieval.candidates import Matches
from clew.retrieval.plan import Plan
from clew.retrieval.ranking import Lap, Path, Ranking, shown
from clew.text import terms

LINKS_SHOWN = 25
DROPPED_SHOWN = 10
SEED_CHARACTERS = 60
WORDS_NAMED = 5
NOTABLE = 0.5
"""A signal that moved the score by less is left to the numbers."""
SIGNALS = {
    "dated": "It was written at the time that you asked about.",
    "author": "Your question names its author.",
    "states_relation": "It states the relation that you asked about.",
    "favoured_project": "It belongs to the favoured project.",
    "favoured_namespace": "It is in the favoured namespace.",
    "successor": "Its document supersedes another that matched.",
    "hash": "Your question has its hash.",
    "also_asked": "It is the best of a second sort of result that your question asks for.",
    "tested": "A test of it matched.",
    "outdated": "It ranks lower because its document is superseded or deprecated.",
    "of_tests": "It ranks lower because it is a test.",
    "other_queries": "It matches another wording of your question.",
    "near_copy": "It ranks lower because a result above says nearly the same.",
}


def evidence(row: int, ranking: Ranking, matches: Matches) -> dict[str, float]:
    """Each leg's own score, then what each signal added. A link's signals take the place of a direct hit's."""
    path = ranking.paths.get(row)
    added: dict[str, float] = {}
    for scored in ranking.scored:
        for place in np.flatnonzero(scored.rows == row).tolist():
            if scored.paths is None or scored.paths[place] == path:
                own = {name: values[place] * scored.model[name] for name, values in scored.signals.items()}
                added = own if scored.paths else added | own
    legs = {
        "bm25": matches.keywords.total[row],
        "cosine": matches.meaning.cosines([row]).get(row),
        "rerank_logit": ranking.logits.get(row),
    }
    found = legs | {name: value for name, value in added.items() if abs(value) > 0.005}
    return {name: round(float(value), 4) for name, value in found.items() if value is not None}


def explanation(plan: Plan, ranking: Ranking, matches: Matches, laps: list[Lap], on_page: set[str]) -> Explanation:
    links, moved_down, limit, reader = _links(ranking), _crowded(ranking), plan.limit, matches.reader
    replacing = [it for it in ranking.moved.values() if it.reason == "replaces"]
    kept = {row for row, memory in reader.memories(ranking.rows[:limit].tolist()).items() if memory.id in on_page}
    left = [(place, hit) for place, hit in enumerate(ranking.top()) if hit[0] not in kept]
    left = left[:DROPPED_SHOWN] + [each for each in left[DROPPED_SHOWN:] if each[1][0] in moved_down]
    rows = [row for lap in laps for row, _ in lap.leaders] + [row for _, (row, _) in left]
    rows += [row for it in replacing for row in (it.above, it.below)]
    memories = reader.memories([*rows, *ranking.seeds, *(row for link in links for row in (link[1], link[2].seed))])
    ids = {row: memory.id for row, memory in memories.items()}

    def reason(place: int, row: int) -> str:
        if place < limit:
            causes = {
                "below min_relevance": plan.min_relevance,
                "over the token budget": plan.max_tokens,
            }
            return " or ".join(cause for cause, applies in causes.items() if applies)
        return moved_down.get(row) or f"ranked {place + 1}, below the limit of {limit}"

    return Explanation(
        terms=list(dict.fromkeys(term.word for term in matches.question.terms)),
        entities=[named.entity.name for named in matches.question.names],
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
            Reordered(id=ids[it.above], above=ids[it.below], reason=it.said)
            for it in replacing
            if it.above in ids and it.below in ids
        ],
        dropped=[
            Dropped(id=ids[row], text=memories[row].text[:200], score=shown(score), reason=reason(place, row))
            for place, (row, score) in left
            if row in ids
        ],
    )


def _crowded(ranking: Ranking) -> dict[int, str]:
    """The rows that were moved down, and why."""
    return {
        int(row): f"{'a near-copy' if copies else 'in the same document as one'} ranked higher"
        for scored in ranking.scored
        if scored.stage == "spread"
        for row, copies, siblings in zip(
            scored.rows, scored.signals["near_copy"], scored.signals["same_document"], strict=True
        )
        if copies or siblings
    }


def _links(ranking: Ranking) -> list[tuple[float, int, Path, float]]:
    """The best links: their score, row and path, and how much of the seed's score they kept."""
    found = [
        (float(score), int(row), path, float(score - seed))
        for scored in ranking.scored
        if scored.paths and (seeds := scored.signals.get("seed")) is not None
        for score, row, path, seed in zip(scored.total, scored.rows, scored.paths, seeds, strict=True)
    ]
    best = {(link[1], link[2].seed): link for link in sorted(found, key=lambda link: link[0])}
    return sorted(best.values(), key=lambda link: -link[0])[:LINKS_SHOWN]


def with_reasons(found: SearchResponse, explain: Explanation, seed_texts: Mapping[str, str]) -> SearchResponse:
    """`seed_texts` has the text of each memory that a step starts at, by its id."""
    places = {hit.id: place for place, hit in enumerate(found.results, 1)}
    results = []
    for hit in found.results:
        via = [
            it.model_copy(update={"seed_text": flat(seed_texts.get(it.seed, ""), SEED_CHARACTERS)}) for it in hit.via
        ]
        sentences = [_reached(via, places), _matched(hit, explain), *_moved(hit, explain, places)]
        results.append(hit.model_copy(update={"via": via, "reason": " ".join(filter(None, sentences))}))
    return found.model_copy(update={"results": results})


def _reached(via: list[Via], places: Mapping[str, int]) -> str:
    def memory(step: Via) -> str:
        if not step.seed:
            return "a name in your question"
        return f"result {places[step.seed]} (“{step.seed_text}”)" if step.seed in places else f"“{step.seed_text}”"

    def joint(step: Via) -> str:
        if step.relation:
            return f"the declared relation “{step.relation}”"
        if step.entity:
            return f"the words “{step.entity}”" if step.words else f"the entity {step.entity}"
        return "being beside it in their thread" if step.link == "thread" else "its document"

    if not via:
        return ""
    onward = "".join(f" to {memory(step)}, then through {joint(step)}" for step in via[1:])
    return f"It was reached from {memory(via[0])} through {joint(via[0])}{onward}."


def _matched(hit: Hit, explain: Explanation) -> str:
    written = filter(
        None, [hit.title, hit.text, hit.why, hit.impact, *hit.headings, *hit.tags, *hit.files, hit.snippet]
    )
    held = {term for word in terms.words(" ".join(written)) for term in (*word.stems, *word.extras)}
    words = [f"“{word}”" for word in explain.terms if terms.stem(word) in held][:WORDS_NAMED]
    names = [entity.name for entity in hit.entities if entity.name in explain.entities][:WORDS_NAMED]
    clauses = [f"names {_listed(names)}"] if names else []
    if words and hit.text_match:
        clauses.append(f"has your {'words' if words[1:] else 'word'} {_listed(words)}")
    elif hit.text_match:
        clauses.append("has some of your words")
    if not hit.via and hit.similarity is not None:
        clauses.append("is among the nearest in meaning" if hit.strength == "weak" else "is close in meaning")
    if not clauses:
        return "" if hit.via else "It is from the time that you asked about, or is another version of a result."
    return f"It {'also ' if hit.via else ''}{_listed(clauses)}."


def _moved(hit: Hit, explain: Explanation, places: Mapping[str, int]) -> Iterator[str]:
    for it in explain.reordered:
        if it.id == hit.id:
            earlier = f"result {places[it.above]}" if it.above in places else "an earlier memory"
            yield f"It ranks above {earlier}, which it replaces: {it.reason}."
    yield from (said for name, said in SIGNALS.items() if abs((hit.evidence or {}).get(name, 0)) >= NOTABLE)


def _listed(items: list[str]) -> str:
    joint = ", and " if any(" and " in item for item in items) else " and "
    return joint.join(filter(None, [", ".join(items[:-1]), items[-1]]))
