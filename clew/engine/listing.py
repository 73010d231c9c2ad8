"""The graph's own answer to a question about a repository."""

import re
from collections.abc import Callable, Iterator

from clew.engine.code import gaps, unknown_name
from clew.engine.locating import files_for
from clew.engine.overview import overview_of
from clew.engine.subjects import Repositories, Subjects
from clew.engine.workspace import Workspace
from clew.graph.code.lookup import Subject
from clew.graph.code.reach import Listed, Reach
from clew.graph.history import Change, History
from clew.index.catalog import path_matches
from clew.model import limits, sections
from clew.model.code import Listing, ListingItem
from clew.model.moments import from_micros, to_micros
from clew.retrieval.plan import Plan
from clew.router.timing import PREPOSITION
from clew.store.tables import Tables

MOST_ITEMS, ITEM_TOKENS = 100, 25
MOST_PEOPLE, MOST_FILES = 10, 8
OVERVIEW_TOKENS = 1_000
WORTH_CHECKING = 0.05
"""Knowing its names seldom makes a listing of a question whose chance of asking for one is lower."""
LATEST_RELEASE = re.compile(r"\b(?:the )?(?:last|latest|previous|most recent) (?:release|tag|version)\b", re.I)
LATELY = re.compile(r"\b(?:recent|late)ly\b", re.I)
"""It asks for the newest, however old those are."""
Bound = int | str | None


def listing_for(workspace: Workspace, plan: Plan) -> tuple[Listing | None, list[str]]:
    """With notices. None for a question that asks for no listing, or for one of something that is not stored."""
    question = plan.question
    if not plan.scope.synced_projects or (not question.asks and question.asks_chance > 1 - WORTH_CHECKING):
        return None, []
    with workspace.code.asked() as (db, notices):
        repositories = Repositories(workspace, db, plan.scope, plan.boost_project)
        subjects = repositories.read(question)
        if not (repositories.projects and (asks := subjects.question.asks)):
            return None, []
        if asks != "files":
            make: Callable[[], Listing | None] = getattr(
                _Lister(workspace, db, plan, repositories, subjects, notices), asks
            )
            return make(), notices
    return _files(workspace, plan, repositories.projects)  # it waits for the embedder, so the graph is not held


def advice(workspace: Workspace, plan: Plan) -> list[str]:
    """For a search that was not routed, and would have got a listing."""
    if not (plan.scope.synced_projects and plan.question.asks):
        return []
    with workspace.database.reading() as db:
        subjects = Repositories(workspace, db, plan.scope, plan.boost_project).read(plan.question)
    if not ((asks := subjects.question.asks) and (subjects.code or _needs_no_subject(subjects))):
        return []
    title = sections.LISTINGS[asks].format(subjects.written or "the project")
    return [f"{title}: add --route, or set `route`, for the exact list."]


def _files(workspace: Workspace, plan: Plan, projects: list[tuple[str, str]]) -> tuple[Listing | None, list[str]]:
    namespace, first = projects[0]
    names = [first] if first == plan.boost_project else [project for own, project in projects if own == namespace]
    found = files_for(workspace, plan.question, plan.scope, namespace, names, min(MOST_FILES, _room(plan)))
    items = [
        ListingItem(name=it.symbols[0].name if it.symbols else it.path, path=it.path, about="; ".join(it.because[:1]))
        for it in found.files
    ]
    listing = Listing(asks="files", of=", ".join(names[:5]), items=items, total=len(items), complete=not found.notices)
    return listing if items else None, found.notices


def _room(plan: Plan) -> int:
    """For how many items."""
    return min(MOST_ITEMS, max((plan.max_tokens or MOST_ITEMS * ITEM_TOKENS) // ITEM_TOKENS, 1))


def _needs_no_subject(subjects: Subjects) -> bool:
    """A question about something that is not stored must not be answered for the whole project."""
    asks = subjects.question.asks
    return asks == "files" or (asks in ("experts", "changes", "overview") and not subjects.unknown)


class _Lister:
    """A method for each sort of listing."""

    def __init__(
        self,
        workspace: Workspace,
        db: Tables,
        plan: Plan,
        repositories: Repositories,
        subjects: Subjects,
        notices: list[str],
    ) -> None:
        self._workspace, self._db, self._plan, self._time = workspace, db, plan, plan.question.told.time
        self._repositories, self._subjects, self._scope = repositories, subjects, plan.scope
        self._limit = _room(plan)
        self.notices = notices

    def callers(self) -> Listing | None:
        """A file or a folder is used by those that import it."""

        def find(reach: Reach) -> Listed:
            imported = not any(it.definition for it in self._subjects.code)
            if imported and "call" not in self._plan.question.stems and (importers := reach.importers()).items:
                return importers
            direct, through = reach.calls(1).callers, reach.through()
            if through.items:
                above = ", ".join(dict.fromkeys(it.to or "" for it in through.items))
                self.notices.append(f"{through.total:,} call(s) of {above} may reach it too. `clew impact` lists them.")
            return direct

        return self._of_code("callers", find)

    def implementers(self) -> Listing | None:
        return self._of_code("implementers", Reach.implementers)

    def tests(self) -> Listing | None:
        return self._of_code("tests", lambda reach: reach.calls(1).tests.each_once())

    def experts(self) -> Listing | None:
        if not self._has_subject():
            return None
        people = [it for history, paths in self._places() for it in history.experts(self._scope, paths, MOST_ITEMS**2)]
        items = [
            ListingItem(name=it.name, commits=it.commits, date=from_micros(it.last_at)) for it in people[:MOST_PEOPLE]
        ]
        return self._listing("experts", self._paths(), items, len(people)) if items else None

    def changes(self) -> Listing | None:
        if not self._has_subject():
            return None
        found: list[Change] = []
        (since, until, release), said, whole = self._bounds(), [self._paths()], True
        for history, paths in self._places():
            tags = {it.tag for it in history.releases(self._scope)}
            if all(it in tags for it in (since, until, release) if isinstance(it, str)):
                changes = history.changes(self._scope, paths, self._subjects.person, since, until, limit=None)
                brought = history.brought(self._scope, release, limit=None) if release else changes
                rows = {it.row for it in brought.items}
                found, whole = found + [it for it in changes.items if it.row in rows], whole and brought.complete
        if not whole:
            self.notices.append("A part of that release is on a branch of its own, which is not stored.")
        for word, bound in (("by", self._subjects.person), ("in", release), ("since", since), ("until", until)):
            if bound is not None:
                day = from_micros(bound).astimezone(self._plan.now.tzinfo).date() if isinstance(bound, int) else bound
                said.append(f"{word} {day}")
        items = [
            ListingItem(name=it.subject, commit=it.commit, author=it.author, date=from_micros(it.created_at))
            for it in sorted(found, key=lambda it: -it.created_at)[: self._limit]
        ]
        return self._listing("changes", " ".join(said), items, len(found))

    def overview(self) -> Listing | None:
        if not self._has_subject():
            return None
        wholes = [Subject(*project, "", folder=True) for project in self._repositories.projects]
        place, *others = [it for it in self._subjects.code if not it.definition] or wholes
        if others and place.project != self._plan.boost_project:
            self.notices.append(f"That may also mean {', '.join(it.name for it in others[:5])}.")
        tokens = max(min(self._plan.max_tokens or OVERVIEW_TOKENS, OVERVIEW_TOKENS), limits.LEAST_TOKENS)
        found = overview_of(self._workspace, self._db, self._scope, place, tokens)
        items = [ListingItem(name=it.path.rpartition("/")[2], path=it.path, about=it.about) for it in found.parts]
        total = len(self._workspace.code.layout(self._db, *place[:2]).parts(place.path))
        listing = Listing(
            asks="overview", of=place.name, about=found.about, total=total, complete=total == len(items), items=items
        )
        return listing if items else None

    def _of_code(self, asks: str, find: Callable[[Reach], Listed]) -> Listing | None:
        code, globs = self._subjects.code, self._scope.criteria.paths
        if not (self._has_subject() and code):
            return None
        found = find(
            Reach(self._workspace.code.edges, self._db, code, limits.IMPACT_ITEMS if globs else 5 * MOST_ITEMS)
        )
        kept = [it for it in found.items if globs is None or path_matches(globs, it.path)]
        items = [
            ListingItem(name=it.name, path=it.path, line=it.line, certain=it.certain, to=it.to if code[1:] else None)
            for it in kept[: self._limit]
        ]
        self.notices += gaps(self._db, code)
        listing = self._listing(
            asks, self._subjects.written if code[1:] else code[0].name, items, len(kept) if globs else found.total
        )
        if len(code) > 1:
            some = ", ".join(f"{it.name} ({it.address})" if it.definition else it.address for it in code[:3])
            self.notices.append(f"This lists {len(code):,} things of that name together, such as {some}.")
        return listing

    def _has_subject(self) -> bool:
        """If not, a name that looks like code gets the nearest ones."""
        subjects = self._subjects
        wrong = [it.text for it in subjects.unknown if it.sort in ("symbol", "file", "folder", "release")]
        if wrong and not subjects.code:
            namespace = self._repositories.projects[0][0]
            projects = [project for own, project in self._repositories.projects if own == namespace]
            self.notices.append(str(unknown_name(self._db, namespace, projects, wrong[0])))
        if subjects.question.asks == "changes" and any(it.sort for it in subjects.unknown):
            return False
        return bool(subjects.code) or _needs_no_subject(subjects)

    def _places(self) -> Iterator[tuple[History, set[str] | None]]:
        for project in self._repositories.projects:
            paths = {it.path for it in self._subjects.code if it[:2] == project}
            if paths or not self._subjects.code:
                yield self._repositories.histories[project], paths or None

    def _paths(self) -> str:
        """History knows files, so a definition stands for its file."""
        paths = dict.fromkeys(it.path or it.project for it in self._subjects.code)
        return ", ".join(list(paths or (it[1] for it in self._repositories.projects))[:5])

    def _bounds(self) -> tuple[Bound, Bound, str | None]:
        """Since and until when, or else which release brought them."""
        text = self._plan.question.text
        named = [(span[0], release) for span, release in self._subjects.releases]
        if not named and (latest := LATEST_RELEASE.search(text)):
            releases = (it for history, _ in self._places() for it in history.releases(self._scope))
            named = [(latest.start(), it) for it in releases if not it.pre_release][:1]
        if len(named) > 1:
            first, *_, last = sorted((release for _, release in named), key=lambda it: it.created_at)
            return first.tag, last.tag, None
        if named:
            lead, tag = _lead(text, named[0][0]), named[0][1].tag
            if lead in ("after", "since", "range"):
                return tag, None, None
            return (None, tag, None) if lead in ("before", "until") else (None, None, tag)
        if LATELY.search(text):
            return None, None, None
        if self._time and (span := self._time.span) and not self._time.event:
            start, end = to_micros(span.start), to_micros(span.end)
            return {"after": (end, None, None), "before": (None, start - 1, None)}.get(
                self._time.relation, (start, end - 1, None)
            )
        window = self._plan.question.window
        return (window[0], window[1] - 1, None) if window else (None, None, None)

    def _listing(self, asks: str, of: str, items: list[ListingItem], total: int) -> Listing:
        fields = {"asks": asks, "of": of, "items": items, "total": total}
        return Listing.model_validate(fields | {"complete": total == len(items) and not self.notices})


def _lead(text: str, start: int) -> str | None:
    """The sort of the preposition before a release, as in "since the v2 tag" or "after version 2"."""
    before = re.sub(r"(?:\b(?:the|version|release|tag) +)*`?$", "", text[:start], flags=re.I)
    return found.lastgroup if (found := PREPOSITION.search(before)) else None
