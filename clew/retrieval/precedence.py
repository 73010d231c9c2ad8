"""Keeps a superseded document under its successor, and a test under the code that it tests."""

import posixpath
import re

import numpy as np

from clew.retrieval.catalog import Rows
from clew.retrieval.plan import Indexes, Plan
from clew.retrieval.ranking import JUST_BELOW, Path, Ranking, Signals
from clew.retrieval.reader import Reader
from clew.store.record.memories import MemoryRecord

_ABOUT_TESTS = re.compile(r"\b(?:test(?:s|ed|ing)?|specs?|fixtures?|mocks?|conftest)\b|\btest_|_test\b", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_TEST_AFFIX = re.compile(r"^test_|(?:[._-](?:test|spec)s?|Tests?|IT)$")


def standing_signals(plan: Plan, rows: Rows) -> Signals:
    """What a row loses for what it is, unless that is what was asked for."""
    wanted = {"outdated": not _looks_back(plan), "test": not _ABOUT_TESTS.search(plan.query)}
    flags = {name: plan.scope.columns[name][rows] for name, applies in wanted.items() if applies}
    return {name: values.astype(np.float32) for name, values in flags.items() if values.any()}


def give_precedence(ranking: Ranking, plan: Plan, indexes: Indexes, reader: Reader) -> Ranking:
    """A successor rises to just above what it replaced, even with no word of the query. A test sinks to just below."""
    flagged = standing_signals(plan, ranking.rows[: plan.limit])
    if "outdated" in flagged:
        ranking = _lift_successors(ranking, plan, indexes, reader)
    if "test" in flagged:
        ranking = _sink_tests(ranking, plan, reader)
    return ranking


def _looks_back(plan: Plan) -> bool:
    return plan.scope.criteria.history or plan.scope.criteria.as_of is not None


def _lift_successors(ranking: Ranking, plan: Plan, indexes: Indexes, reader: Reader) -> Ranking:
    outdated = [(row, score) for row, score in ranking.top(plan.limit) if plan.scope.columns["outdated"][row]]
    scores = dict(ranking.top(len(ranking.rows)))
    lifted: dict[int, tuple[int, float]] = {}
    with indexes.database.reading() as db:
        for row, score in outdated:
            memory = reader.memories([row]).get(row)
            for rows in db.documents.successions(memory.document or 0) if memory else ():
                if visible := [each for each in rows if plan.scope.allows(each)]:
                    best, score = max(visible, key=lambda each: scores.get(each, -np.inf)), score + JUST_BELOW
                    if score > max(scores.get(best, -np.inf), lifted.get(best, (0, -np.inf))[1]):
                        lifted[best] = row, score
    if not lifted:
        return ranking
    if missing := [row for row in lifted if row not in scores]:
        last = np.full(len(missing), ranking.scores[-1], np.float32)
        ranking = ranking.joined(
            np.array(missing, np.int64), last, [Path(lifted[row][0], "document") for row in missing]
        )
    raised = [lifted[row][1] - score if row in lifted else 0.0 for row, score in ranking.top(len(ranking.rows))]
    return ranking.adjusted("precedence", {"successor": np.array(raised, np.float32)}, plan.weights)


def _sink_tests(ranking: Ranking, plan: Plan, reader: Reader) -> Ranking:
    """What a test tests is the best hit whose name it uses, or whose file it is named after."""
    columns, leaders = plan.scope.columns, ranking.top(plan.weights.rerank_depth + plan.limit)
    code = reader.memories(row for row, _ in leaders if columns["code"][row])
    sources = [(code[row], score) for row, score in leaders if row in code and not columns["test"][row]]
    lowered = np.zeros(len(ranking.rows), np.float32)
    for place, (row, score) in enumerate(leaders):
        if row in code and columns["test"][row]:
            used = set(_NAME.findall(code[row].text))
            tested = (other for source, other in sources if _is_tested_by(source, code[row], used))
            lowered[place] = max(score - next(tested, np.inf) + JUST_BELOW, 0)
    return ranking.adjusted("precedence", {"above_its_code": lowered}, plan.weights) if lowered.any() else ranking


def _is_tested_by(source: MemoryRecord, test: MemoryRecord, used: set[str]) -> bool:
    source_name, test_name = (posixpath.splitext(posixpath.basename("".join(it.files[:1])))[0] for it in (source, test))
    named_after = _TEST_AFFIX.sub("", test_name).strip("_") == source_name.strip("_")
    symbols = source.metadata.get("symbols")
    symbols = symbols if isinstance(symbols, list) else []
    names = {*source.headings[-1:], *(str(it).rpartition(".")[2] for it in symbols)}
    return source.project == test.project and (named_after or not used.isdisjoint(names))
