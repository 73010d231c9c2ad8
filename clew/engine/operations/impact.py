"""What a change reaches."""

import re

from clew.engine.code import (
    changes_with,
    experts,
    gaps,
    notes_on,
    projects_of,
    subjects_called,
    to_defined,
    unknown_name,
)
from clew.engine.registry import operation
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.graph.code.lookup import Subject
from clew.graph.code.mentions import mentions
from clew.graph.code.reach import Listed, Reach
from clew.model.access import Caller
from clew.model.code import AskImpact, Impact
from clew.model.search import Filters
from clew.model.sections import some
from clew.store.tables import Tables

SHOWN_NAMES = 5
MOST_COMPANIONS, MOST_NOTES, MOST_PEOPLE = 8, 10, 5


@operation("impact")
def impact(workspace: Workspace, caller: Caller, request: AskImpact) -> Impact:
    workspace.readable(caller, request.namespace)
    with workspace.code.asked() as (db, notices):
        namespace, projects = projects_of(workspace, db, caller, request)
        found = {it: subjects_called(db, namespace, projects, request.prefer_project, it) for it in request.name}
        for name, fits in found.items() if not request.lenient else ():
            if not fits:
                raise unknown_name(db, namespace, projects, name)
            if len(fits) > 1:
                return _choice(name, fits, request.limit)
        if unknown := [name for name, fits in found.items() if not fits]:
            names = some(unknown, SHOWN_NAMES)
            notices.append(f"{len(unknown):,} name(s) are not stored, so only their mentions are listed: {names}.")
        subjects = list(dict.fromkeys(subject for fits in found.values() for subject in fits))
        gone = {re.split(r"[.:]", it)[-1] for it in unknown if ":" in it and not re.search(r":\d+$", it)}
        written = [mentions(db, namespace, project, name) for project in projects for name in sorted(gone)]
        reached = _reached(workspace, db, subjects, written, request, notices)
    scope = visible(workspace, caller, Filters(namespaces=[namespace]))
    reached.changes_with = changes_with(workspace, scope, subjects, min(request.limit, MOST_COMPANIONS))
    reached.notes = notes_on(workspace, scope, subjects, min(request.limit, MOST_NOTES))
    reached.people = experts(workspace, scope, subjects, min(request.limit, MOST_PEOPLE))
    return reached


def _choice(name: str, fits: list[Subject], limit: int) -> Impact:
    how = "by its `path:line`" + (", and its project" if len({it.project for it in fits}) > 1 else "")
    notice = f"{name!r} fits {len(fits):,} things. Name one {how}, such as {fits[0].address}."
    return Impact(of=list(map(to_defined, fits[:limit])), ambiguous=True, complete=False, notices=[notice])


def _reached(
    workspace: Workspace,
    db: Tables,
    subjects: list[Subject],
    written: list[Listed],
    request: AskImpact,
    notices: list[str],
) -> Impact:
    reach = Reach(workspace.code.edges, db, subjects, request.limit)
    calls = reach.calls(request.depth)
    written += (mentions(db, it.namespace, it.project, it.own_name, files) for it, files in reach.uncalled())
    mentioned = [item for it in written for item in it.items]
    lists = {
        "callers": calls.callers,
        "through": reach.through(),
        "mentions": Listed(mentioned[: request.limit], sum(it.total for it in written)),
        "implementers": reach.implementers(),
        "importers": reach.importers(),
        "tests": calls.tests,
    }
    if cut := [
        f"{name} at {len(it.items):,} of {it.total:,}" for name, it in lists.items() if it.total > request.limit
    ]:
        stopped = f" The walk stopped at depth {calls.cut_at}." if calls.cut_at else ""
        notices.append(f"Cut {', '.join(cut)}.{stopped} A higher `limit` gives more.")
    if reach.too_large:
        notices.append("That folder has too many definitions to list their callers. Name a part of it.")
    notices += gaps(db, subjects)
    return Impact(
        of=list(map(to_defined, subjects)),
        **{name: it.items for name, it in lists.items()},
        totals={name: it.total for name, it in lists.items()},
        complete=not notices,
        notices=notices,
    )
