"""The files to change for a task, as `locate` and a routed search give them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from clew.engine.workspace import Workspace
from clew.graph.code.edges import CodeEdges
from clew.graph.code.reach import tests_named_after
from clew.index.catalog import Scope
from clew.model.code import Located, LocatedFile, LocatedSymbol
from clew.retrieval.locating.clues import Clues
from clew.retrieval.locating.reasons import Reasons
from clew.router.question import Question
from clew.store.derived.code import CALLS, IMPORTS, Symbol
from clew.store.tables import Tables

MOST_TESTS = 3


def files_for(
    workspace: Workspace, question: Question, scope: Scope, namespace: str, projects: Sequence[str], limit: int
) -> Located:
    """The best of those that the scope shows, without notes. Not to be called within `code.asked`."""
    histories = {it: workspace.histories.of(namespace, it) for it in projects}
    clues = Clues(question, scope, workspace.indexes, namespace, histories)
    best = clues.best(limit)
    with workspace.code.asked() as (db, notices):
        reasons = {clues.files[place]: Reasons(db, clues, place) for place in best}
        tests = _tests(workspace.code.edges, db, {file.number: it.symbols for file, it in reasons.items()})
    files = [
        LocatedFile(
            path=file.path,
            project=file.project or None,
            symbols=[LocatedSymbol(name=symbol.name, lines=(symbol.first, symbol.last)) for symbol in it.symbols],
            because=list(it.because()) or ["it matches only weakly"],
            tests=tests.get(file.number, []),
        )
        for file, it in reasons.items()
    ]
    return Located(files=files, notices=notices + clues.notices)


def _tests(edges: CodeEdges, db: Tables, symbols: dict[int, list[Symbol]]) -> dict[int, list[str]]:
    """By file: those named after it, then those that call these symbols most. With none, those that import it."""
    files = [it for it in db.symbols.in_files(symbols, whole=True) if not it.test]
    owners = {it.number: it.file for file in files for it in (file, *symbols[file.file])}
    calls = [it for it in edges.into(owners, CALLS) if it.test and it.certain]
    imports = [it for it in edges.into([it.number for it in files], IMPORTS) if it.test]
    sources = db.symbols.by_numbers({it.source for it in calls + imports})
    sites: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    for it in calls + imports:
        sites[owners[it.target], it.verb][sources[it.source].path] += it.sites

    def most(file: Symbol, verb: int) -> list[str]:
        own = sites[file.file, verb]
        return sorted(own, key=lambda path: (-own[path], path))

    found = {it: [*(test.path for test in tests_named_after(edges, db, it)), *most(it, CALLS)] for it in files}
    return {it.file: list(dict.fromkeys(paths or most(it, IMPORTS)))[:MOST_TESTS] for it, paths in found.items()}
