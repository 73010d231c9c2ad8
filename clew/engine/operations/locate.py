"""The files to change for a task."""

from clew.engine.code import notes_on, projects_of
from clew.engine.locating import files_for
from clew.engine.registry import operation
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.graph.code.lookup import Subject
from clew.model.access import Caller
from clew.model.code import AskLocate, Located
from clew.model.search import Filters
from clew.router.question import Question

MOST_NOTES = 5


@operation("locate")
def locate(workspace: Workspace, caller: Caller, request: AskLocate) -> Located:
    with workspace.database.reading() as db:
        namespace, projects = projects_of(workspace, db, caller, request)
    projects = projects[:1] if request.prefer_project in projects else projects
    scope = visible(workspace, caller, Filters(namespaces=[namespace]))
    task = workspace.redacted(request.query)
    found = files_for(workspace, Question(task), scope, namespace, projects, request.limit)
    files = [Subject(namespace, it.project or "", it.path) for it in found.files]
    found.notes = notes_on(workspace, scope, files, MOST_NOTES)
    return found
