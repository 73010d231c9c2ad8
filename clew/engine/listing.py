"""The graph's own answer to a question about a repository."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from clew.engine.code import commit_item, gaps, unknown_name
from clew.engine.locating import files_for
from clew.engine.overview import overview_of
from clew.engine.subjects import SPELT_AS_CODE, SURE, Subjects, release_named
from clew.engine.workspace import Workspace
from clew.graph.code.lookup import Subject
from clew.graph.code.reach import Listed, Reach
from clew.graph.history import Changes, History, Release
from clew.index.catalog import Criteria, Scope, path_matches
from clew.model import limits, sections
from clew.model.code import Listing, ListingItem
from clew.model.moments import from_micros, to_micros
from clew.retrieval.plan import Plan
from clew.router.question import Question
from clew.router.reading import LIKELY
from clew.router.timing import PREPOSITION, read_time
from clew.store.derived import facets
from clew.store.tables import Tables

MOST_ITEMS, ITEM_TOKENS = 100, 25
MOST_PEOPLE, MOST_FILES, SHOWN_NAMES = 10, 8, 5
OVERVIEW_TOKENS = 1_000
WORTH_CHECKING = 0.002
"""Knowing its names seldom makes a listing of a question whose chance of asking for one is lower."""
FROM_HISTORY = ("changes", "experts")
A_RELEASE = re.compile(
    r"(?:(?:the|version|release|tag) +)*`?(?P<tag>[^\s`]*\d[^\s`]*)`?(?:$| +(?:release|tag|in|on|to|by|was)\b)", re.I
)
LATEST_RELEASE = re.compile(r"\b(?:the )?(?:last|latest|previous|most recent) (?:release|tag|version)\b", re.I)
LATELY = re.compile(r"\b(?:recent(?:ly)?|lately)\b", re.I)
"""It asks for the newest, however old those are."""
SYNCING = "A sync has not finished reading the code, so there is no exact list yet. Ask again when `clew sync` is done."
UNFINISHED = "The last sync has not finished, so the list may lack something until `clew sync` is done."
Bound = int | str | None


def listing_for(workspace: Workspace, plan: Plan) -> tuple[Listing | None, list[str]]:
    """With notices. None for a question that asks for no listing, or for one of something that is not stored."""
    question = _unmasked(plan.question)
    chance = max(sum(it.chances.values()) for it in (plan.question.reading, question.by_words))
    if not plan.scope.synced_projects or (chance < WORTH_CHECKING and not plan.question.asks):
        return None, []
    with workspace.database.reading() as db:
        if not (readings := _readings(workspace, db, plan, question)):
            return None, []
        subjects, *others = readings
        lacking = [UNFINISHED] * any(not it.finished for it in db.repositories.of_project(*subjects.project))
        if not subjects.is_answerable:
            return None, _nearest(db, subjects)
        if subjects.asks in FROM_HISTORY:
            return _Lister(workspace, db, plan, subjects, lacking).make(others)
    if workspace.code.is_busy(syncing=bool(lacking)):
        return None, [SYNCING]
    if subjects.asks == "files":
        return _files(workspace, plan, [it.project for it in readings], lacking)
    with workspace.code.asked() as (db, notices):
        # Read again, since the symbols keep their numbers only while the graph is held.
        subjects = Subjects(db, plan.scope, subjects.project, subjects.history, question)
        lister = _Lister(workspace, db, plan, subjects, lacking + notices)
        return lister.make(others) if subjects.is_answerable else (None, [])


def advice(workspace: Workspace, plan: Plan) -> str | None:
    """For a search that was not routed, and would have got a listing."""
    if not (plan.scope.synced_projects and (question := _unmasked(plan.question)).asks):
        return None
    with workspace.database.reading() as db:
        found = next((it for it in _readings(workspace, db, plan, question) if it.is_answerable), None)
    if not (found and found.asks) or found.question.asks_chance < SURE or found.question.wants["notes"] >= LIKELY:
        return None
    title = sections.LISTINGS[found.asks].format(found.written or "the project")
    return f"{title}: add --route, or set `route`, for the exact list."


def _unmasked(question: Question) -> Question:
    """Without the store's entities: a repository's texts make names of `git`, `subclasses` and most other words."""
    return replace(question, find_names=lambda text: ())


def _readings(workspace: Workspace, db: Tables, plan: Plan, question: Question) -> list[Subjects]:
    """In the repositories that the question fits best: the one that it names, or the current one, or else several."""
    scope = plan.scope
    found = [Subjects(db, scope, it, workspace.histories.of(*it), question) for it in _projects(db, scope)]

    def fit(it: Subjects) -> tuple[bool, bool, int, bool]:
        unknown = 0 if it.asks == "files" else len(it.unknown)
        return it.names_project, it.is_answerable, -unknown, it.project[1] == plan.boost_project

    best = max(map(fit, found), default=None)
    return [it for it in found if fit(it) == best]


def _projects(db: Tables, scope: Scope) -> list[tuple[str, str]]:
    stored = [(namespace, it) for namespace in scope.namespaces for it in db.symbols.projects(namespace)]
    stored += [it[:2] for it in db.histories.of_namespaces(scope.namespaces)]
    return [it for it in dict.fromkeys(stored) if facets.code(it[1]) in scope.synced_projects]


def released_at(workspace: Workspace, plan: Plan, event: str) -> int | None:
    """When an event such as "the v2 release" was, by the current repository's tag or the only one of that name."""
    named, latest, scope = A_RELEASE.match(event), LATEST_RELEASE.match(event), plan.scope
    if not (scope.synced_projects and (named or latest)):
        return None
    with workspace.database.reading() as db:
        histories = {it: workspace.histories.of(*it) for it in _projects(db, scope)}
    found = {
        project: release.created_at
        for (_, project), it in histories.items()
        if (release := release_named(it, scope, named["tag"]) if named else _latest(it, scope))
    }
    return next(iter(found.values())) if len(found) == 1 else found.get(plan.boost_project or "")


def _latest(history: History, scope: Scope) -> Release | None:
    return next((it for it in history.releases(scope) if not it.pre_release), None)


def _nearest(db: Tables, subjects: Subjects) -> list[str]:
    """Why a question that asks for a listing gets none, if it has a name that is not stored."""
    namespace, project = subjects.project
    for name in subjects.missing if subjects.question.asks else ():
        if name.sort in SPELT_AS_CODE:
            return [str(unknown_name(db, namespace, [project], name.text))]
        if name.sort == "release":
            return [f"{project} has no tag {name.text!r}. If it is new, run `clew sync`."]
        if name.sort == "person":
            return [f"No commit in {project} is by {name.text!r}. Give the name as `git log` shows it."]
    return []


def _files(
    workspace: Workspace, plan: Plan, projects: list[tuple[str, str]], lacking: list[str]
) -> tuple[Listing | None, list[str]]:
    namespace = projects[0][0]
    names = [project for own, project in projects if own == namespace]
    found = files_for(workspace, plan.question, plan.scope, namespace, names, min(MOST_FILES, _room(plan)))
    items = [
        ListingItem(name=it.symbols[0].name if it.symbols else it.path, path=it.path, about="; ".join(it.because[:1]))
        for it in found.files
    ]
    fields = {"asks": "files", "of": ", ".join(names[:SHOWN_NAMES]), "items": items, "total": len(items)}
    fields |= {"namespace": namespace, "project": None if names[1:] else names[0]}
    listing = Listing.model_validate(fields | {"complete": not (lacking or found.notices)})
    return listing if items else None, lacking + found.notices


def _room(plan: Plan) -> int:
    """For how many items."""
    return min(MOST_ITEMS, max((plan.max_tokens or MOST_ITEMS * ITEM_TOKENS) // ITEM_TOKENS, 1))


class _Lister:
    """A method for each sort of listing."""

    def __init__(self, workspace: Workspace, db: Tables, plan: Plan, subjects: Subjects, notices: list[str]) -> None:
        self._workspace, self._db, self._plan = workspace, db, plan
        self._subjects, self._scope, self._limit = subjects, plan.scope, _room(plan)
        self._gaps = notices
        """Notices of what may be missing."""
        self._remarks: list[str] = []

    def make(self, others: list[Subjects]) -> tuple[Listing | None, list[str]]:
        """`others` are of the repositories that the question fits as well."""
        if others:
            names = ", ".join(it.project[1] for it in others[:SHOWN_NAMES])
            self._gaps.append(f"This list is of {self._subjects.project[1]}. To get that of {names}, name the project.")
        listing: Listing | None = getattr(self, str(self._subjects.asks))()
        return listing, self._gaps + self._remarks if listing else []

    def callers(self) -> Listing | None:
        """A file or a folder is used by those that import it."""

        def find(reach: Reach) -> Listed:
            imported = not any(it.definition for it in self._subjects.code)
            if imported and "call" not in self._plan.question.stems and (importers := reach.importers()).items:
                return importers
            direct, through = reach.calls(1).callers, reach.through()
            if through.items:
                above = ", ".join(dict.fromkeys(it.to or "" for it in through.items))
                self._gaps.append(f"{through.total:,} call(s) of {above} may reach it too. `clew impact` lists them.")
            return direct

        return self._of_code("callers", find)

    def implementers(self) -> Listing | None:
        return self._of_code("implementers", Reach.implementers)

    def tests(self) -> Listing | None:
        return self._of_code("tests", lambda reach: reach.calls(1).tests.each_once())

    def experts(self) -> Listing | None:
        changes, of = self._commits()
        among = np.zeros_like(self._scope.mask)
        among[[it.row for it in changes.items]] = True
        people = self._subjects.history.experts(replace(self._scope, mask=among), None, len(changes.items))
        items = [
            ListingItem(name=it.name, commits=it.commits, date=from_micros(it.last_at))
            for it in people[: min(MOST_PEOPLE, self._limit)]
        ]
        return self._listing("experts", of, items, len(people)) if items else None

    def changes(self) -> Listing | None:
        changes, of = self._commits()
        return self._listing("changes", of, [*map(commit_item, changes.items[: self._limit])], changes.total)

    def overview(self) -> Listing | None:
        code = sorted((it for it in self._subjects.code if not it.definition), key=lambda it: it.path.count("/"))
        if self._subjects.code and not code:
            return None
        place, *others = code or [Subject(*self._subjects.project, "", folder=True)]
        if others:
            self._remarks.append(f"That may also mean {', '.join(it.name for it in others[:SHOWN_NAMES])}.")
        tokens = max(min(self._plan.max_tokens or OVERVIEW_TOKENS, OVERVIEW_TOKENS), limits.LEAST_TOKENS)
        found = overview_of(self._workspace, self._db, self._scope, place, tokens)
        items = [ListingItem(name=it.path.rpartition("/")[2], path=it.path, about=it.about) for it in found.parts]
        total = len(self._workspace.code.layout(self._db, *place[:2]).parts(place.path))
        listing = self._listing("overview", place.name, items, total)
        return listing.model_copy(update={"about": found.about}) if items else None

    def _of_code(self, asks: str, find: Callable[[Reach], Listed]) -> Listing | None:
        code, globs = self._subjects.code, self._scope.criteria.paths
        if self._scope.criteria.code is False:
            return None
        found = find(
            Reach(self._workspace.code.edges, self._db, code, limits.IMPACT_ITEMS if globs else 5 * MOST_ITEMS)
        )
        kept = [it for it in found.items if globs is None or path_matches(globs, it.path)]
        items = [
            ListingItem(name=it.name, path=it.path, line=it.line, certain=it.certain, to=it.to if code[1:] else None)
            for it in kept[: self._limit]
        ]
        total = len(kept) if globs else found.total
        self._gaps += gaps(self._db, code)
        self._tell_hidden(found.total - total)
        if len(code) > 1:
            some = ", ".join(f"{it.name} ({it.address})" if it.definition else it.address for it in code[:3])
            self._remarks.append(f"This lists {len(code):,} things of that name together, such as {some}.")
        return self._listing(asks, self._subjects.written if code[1:] else code[0].name, items, total)

    def _commits(self) -> tuple[Changes, str]:
        """All that the question is about, and the words for them."""
        subjects, (since, until, release) = self._subjects, self._bounds()
        namespace, project = subjects.project
        paths = list(dict.fromkeys(it.path for it in subjects.code))

        def within(scope: Scope) -> Changes:
            found = subjects.history.changes(scope, paths or None, subjects.person, since, until, limit=None)
            if not release:
                return found
            brought, rows = subjects.history.brought(scope, release, limit=None), {it.row for it in found.items}
            items = [it for it in brought.items if it.row in rows]
            return Changes(items, len(items), brought.complete)

        changes = within(self._scope)
        self._tell_hidden(within(self._workspace.catalog.scope(Criteria((namespace,)))).total - changes.total)
        if not changes.complete:
            self._gaps.append("A part of that release is on a branch of its own, which is not stored.")
        if it := next((it.definition for it in subjects.code if it.definition), None):
            only = f"`git log -L {it.first},{it.last}:{it.path}` has only those to {it.name}"
            self._remarks.append(f"This goes by the commits to the whole file. {only}.")
        said = [", ".join(it or project for it in paths[:SHOWN_NAMES]) or project]
        for word, bound in (("by", subjects.person), ("in", release), ("since", since), ("until", until)):
            if bound is not None:
                day = from_micros(bound).astimezone(self._plan.now.tzinfo).date() if isinstance(bound, int) else bound
                said.append(f"{word} {day}")
        return changes, " ".join(said)

    def _tell_hidden(self, count: int) -> None:
        if count > 0:
            self._remarks.append(f"The filters leave out {count:,} more.")

    def _bounds(self) -> tuple[Bound, Bound, str | None]:
        """Since and until when, or else which release brought them."""
        text = self._plan.question.text
        named = [(span[0], release) for span, release in self._subjects.releases]
        if not named and (latest := LATEST_RELEASE.search(text)):
            named = [(latest.start(), it) for it in [_latest(self._subjects.history, self._scope)] if it]
        if len(named) > 1:
            first, *_, last = sorted((release for _, release in named), key=lambda it: it.created_at)
            return first.tag, last.tag, None
        if named:
            lead, tag = _lead(text, named[0][0]), named[0][1].tag
            if lead in ("after", "since", "range"):
                return tag, None, None
            return (None, tag, None) if lead in ("before", "until") else (None, None, tag)
        question, time = self._plan.question, self._plan.question.told.time
        if LATELY.search(text):
            question = replace(question, text=LATELY.sub("", text))
            time = read_time(question.text, self._plan.now)
        if time and (span := time.span) and not time.event:
            start, end = to_micros(span.start), to_micros(span.end)
            return {"after": (end, None, None), "before": (None, start - 1, None)}.get(
                time.relation, (start, end - 1, None)
            )
        window = question.window
        return (window[0], window[1] - 1, None) if window else (None, None, None)

    def _listing(self, asks: str, of: str, items: list[ListingItem], total: int) -> Listing:
        namespace, project = self._subjects.project
        fields = {"asks": asks, "of": of, "namespace": namespace, "project": project, "items": items, "total": total}
        return Listing.model_validate(fields | {"complete": total == len(items) and not self._gaps})


def _lead(text: str, start: int) -> str | None:
    """The sort of the preposition before a release, as in "since the v2 tag" or "after version 2"."""
    before = re.sub(r"(?:\b(?:the|version|release|tag) +)*`?$", "", text[:start], flags=re.I)
    return found.lastgroup if (found := PREPOSITION.search(before)) else None
