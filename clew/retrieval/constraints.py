"""The last word on the order: what may not crowd a page, and what must stand above what, whatever their scores.

Rows only move. None is dropped.
"""

import re
from bisect import insort
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from clew.changes.pairing import read
from clew.changes.wording import asks_about_earlier
from clew.encoders.linear import Linear
from clew.ingest.languages import topic_of
from clew.model.moments import now_micros, to_micros
from clew.retrieval.candidates import Matches
from clew.retrieval.later import later_pairs
from clew.retrieval.ranking import RESULT, Constraint, Path, Ranking, Scored, values_at
from clew.retrieval.rerank import MOST_READ
from clew.retrieval.score import looks_back
from clew.router.reading import LIKELY
from clew.store.record.memories import MemoryRecord

LONGEST_LINE = 8
"""Of notes that replace one another."""
SUBSTANCE = 0.1
"""What the log of a passage's length counts for, against its closeness to the query."""
BOTH_WITHIN = 3
CROWDING = ("same_text", "near_copy", "same_document")
CHUNKS_IN_A_ROW = 3
"""Of one document, however short the page."""
SHARED_WORDS, COMPARED_CHARACTERS = 0.8, 1500
SAME_WORDS, TELLING_CHARACTERS = 0.9, 200
"""A passage that is shorter than this, such as "Accepted", says what it is about only with its title."""
_PROVENANCE = re.compile(r"\(cherry picked from commit \w+\)|\(#\d+\)|\AMerge pull request #\d+ from \S+")
_NAME = re.compile(r"[A-Za-z_]\w{3,}")


def constrain(ranking: Ranking, matches: Matches) -> Ranking:
    ranking = _spread(ranking, matches)
    constraints = [*_both_halves(ranking, matches), *_replacements(ranking, matches)]
    columns, page = matches.scope.columns, ranking.rows[: matches.plan.limit]
    if columns["outdated"][page].any() and not looks_back(matches):
        constraints += _successors(ranking, matches)
    if columns["test"][page].any() and matches.question.wants["tests"] < LIKELY:
        constraints += _tested(ranking, matches)
    return obey(ranking, constraints)


def obey(ranking: Ranking, constraints: Iterable[Constraint]) -> Ranking:
    """In the order given. A row that moves takes the score of the one that it joins, even if no leg had found it."""
    if not (constraints := list(constraints)):
        return ranking
    before, order = dict(ranking.top()), ranking.rows.tolist()
    scores, moved = dict(before), dict[int, Constraint]()
    for it in constraints:
        if it.joined in scores and (it.rising not in scores or order.index(it.rising) > order.index(it.joined)):
            if it.rising in scores:
                order.remove(it.rising)
            order.insert(order.index(it.joined) + it.follows, it.rising)
            scores[it.rising] = scores[it.joined]
        if it.joined in scores and scores[it.rising] == scores[it.joined]:  # in a tie, too, this is the reason
            moved[it.rising] = it
    rows, lowest = np.array(list(moved), np.int64), min(before.values(), default=0.0)
    raised: dict[str, dict[int, float]] = {it.reason: {} for it in moved.values()}
    for row, it in moved.items():
        raised[it.reason][row] = scores[row] - before.get(row, lowest)
    signals = {reason: values_at(rows, gains) for reason, gains in raised.items()}
    return replace(
        ranking.after(Scored.of("constraints", rows, signals, Linear(dict.fromkeys(signals, 1.0)))),
        rows=np.array(order, np.int64),
        scores=np.array([scores[row] for row in order], np.float32),
        paths={**ranking.paths, **{row: it.path for row, it in moved.items() if it.path}},
        moved={**ranking.moved, **moved},
    )


def _both_halves(ranking: Ranking, matches: Matches) -> Iterator[Constraint]:
    """A question may ask for two materials, such as code and why it changed. The best of each is near the top."""
    if not (materials := matches.materials):
        return
    asked = [materials.scopes[name] for name, chance in materials.asked(matches.wants).items() if chance >= LIKELY]
    for scope in asked if len(asked) > 1 else ():
        for row in ranking.rows[scope.allowed(ranking.rows)][:1].tolist():
            if row not in ranking.rows[:BOTH_WITHIN]:
                yield Constraint(int(ranking.rows[1]), row, "also_asked", follows=True, same_answer=False)


def _replacements(ranking: Ranking, matches: Matches) -> Iterator[Constraint]:
    """A note above the hit that it plainly replaces, unless the question is about the earlier one."""
    plan, window, rows = matches.plan, matches.question.window, ranking.rows[: matches.plan.limit].tolist()
    for _ in range(LONGEST_LINE):
        found = (pairs[0] for pairs in later_pairs(matches.indexes, plan.scope, rows).values())
        plain = [pair for pair in found if pair.verdict == "replaces" and plan.scope.allows(pair.later)]
        notes, rows = matches.reader.memories(row for pair in plain for row in pair[:2]), []
        for pair in plain:
            if (
                (earlier := notes.get(pair.earlier))
                and (later := notes.get(pair.later))
                and not later.disputed
                and later.created_at <= max(to_micros(plan.now), now_micros())
                and not (window and window[0] <= earlier.created_at <= window[1] < later.created_at)
                and not asks_about_earlier(matches.question.claim, read(earlier), read(later))
            ):
                rows.append(pair.later)
                yield Constraint(pair.later, pair.earlier, "replaces", pair.reason, ranking.paths.get(pair.earlier))
        if not rows:
            return


def _successors(ranking: Ranking, matches: Matches) -> Iterator[Constraint]:
    """A document above the one that it supersedes, even with no word of the query: it answers the same question."""
    page, scope = ranking.rows[: matches.plan.limit].tolist(), matches.scope
    for row, memory in matches.reader.memories(row for row in page if scope.columns["outdated"][row]).items():
        with matches.indexes.database.reading() as db:
            successions = [np.array(rows, np.int64) for rows in db.documents.successions(memory.document or 0)]
        below = row
        for rows in filter(len, (rows[scope.allowed(rows)] for rows in successions)):
            # Its best passage on the page; else the nearest in meaning, and not one as short as `Status: Accepted`.
            merit = matches.meaning.closeness(rows) + SUBSTANCE * np.log1p(scope.columns["length"][rows])
            above = next((it for it in page if it in rows), int(rows[merit.argmax()]))
            yield Constraint(above, below, "successor", path=Path(row, "document"))
            below = above


def _tested(ranking: Ranking, matches: Matches) -> Iterator[Constraint]:
    """Code above its test. That is the best hit whose name the test uses, or whose file it is named after."""
    columns, leaders = matches.scope.columns, ranking.rows[: MOST_READ + matches.plan.limit]
    code = matches.reader.memories(leaders[columns["code"][leaders]].tolist())
    sources = [memory for row, memory in code.items() if not columns["test"][row]]
    for row in leaders[: matches.plan.limit].tolist():
        if row in code and columns["test"][row]:
            used = set(_NAME.findall(code[row].text))
            if source := next((it for it in sources if _is_tested_by(it, code[row], used)), None):
                yield Constraint(source.row, row, "tested", same_answer=False)


def _is_tested_by(source: MemoryRecord, test: MemoryRecord, used: set[str]) -> bool:
    named_after = topic_of("".join(test.files[:1])) == topic_of("".join(source.files[:1]))
    symbols = source.metadata.get("symbols")
    symbols = symbols if isinstance(symbols, list) else []
    names = {*source.headings[-1:], *(str(it).rpartition(".")[2] for it in symbols)}
    return source.project == test.project and (named_after or not used.isdisjoint(names))


def _spread(ranking: Ranking, matches: Matches) -> Ranking:
    """A row pays for each near-copy above it. Rows are read only until the page can no longer change."""
    limit, rows, originals, documents = matches.plan.limit, ranking.rows.tolist(), Originals(), Counter[object]()
    counts = np.zeros((len(CROWDING), len(rows)), np.float32)
    page: list[float] = []
    for place, score in enumerate(ranking.scores.tolist()):
        if len(page) >= limit and score <= page[-limit]:
            break
        if place % limit == 0:
            memories = matches.reader.memories(rows[place : place + limit])
        if (memory := memories.get(rows[place])) is None:
            continue
        (same, copies), siblings = originals.count(memory, bool(matches.scope.columns["commit"][memory.row])), 0
        if memory.code and memory.headings:
            # The functions of a file answer different questions, and the pieces of one function the same.
            copies += documents[memory.document, *memory.headings]
            documents[memory.document, *memory.headings] += 1
        elif memory.type == "chunk":
            # The best answers are often in one document, so it loses only the last place of a page that it would fill.
            # The steps of a procedure are one answer.
            step = memory.row in ranking.paths and matches.question.form == "how"
            siblings = not step and documents[memory.document] >= max(limit - 1, CHUNKS_IN_A_ROW)
            documents[memory.document] += 1
        counts[:, place] = found = same, copies, siblings
        insort(page, score + RESULT.score(dict(zip(CROWDING, map(float, found), strict=True))))
    return ranking.adjusted("spread", dict(zip(CROWDING, counts, strict=True))) if counts.any() else ranking


class Originals:
    """Compares words and not vectors, so that it works in every mode."""

    def __init__(self) -> None:
        self._copies: Counter[frozenset[str]] = Counter()

    def count(self, memory: MemoryRecord, commit: bool) -> tuple[bool, int]:
        """Whether it says just what an earlier one does, and how many near-copies of it came before it."""
        chunk, text = memory.type == "chunk", _PROVENANCE.sub("", memory.text) if commit else memory.text
        if not (chunk and len(text) >= TELLING_CHARACTERS):
            text = f"{memory.title or ''} {text}"
        words, same = frozenset(text[:COMPARED_CHARACTERS].lower().split()), False
        least, most = len(words) * SHARED_WORDS, len(words) / SHARED_WORDS
        for other in self._copies:
            if (
                least <= len(other) <= most
                and (both := len(words & other)) >= least
                and both >= SHARED_WORDS * len(words | other)
            ):
                # In a note or in code one word may be the point, as a number may be anywhere.
                alike = (chunk or commit) and not memory.code and both >= SAME_WORDS * len(words | other)
                same = (alike or (words == other and chunk)) and not any(map(str.isdigit, "".join(words ^ other)))
                words = other
                break
        self._copies[words] += 1
        return same, self._copies[words] - 1
