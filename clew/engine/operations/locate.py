"""The files to change for a task."""

from collections.abc import Sequence

from clew.engine.code import projects_of
from clew.engine.registry import operation
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.index.catalog import Scope
from clew.model.access import Caller
from clew.model.code import AskLocate, Located, LocatedFile
from clew.model.search import Filters
from clew.retrieval.locate import Clues
from clew.router.question import Question


@operation("locate")
def locate(workspace: Workspace, caller: Caller, request: AskLocate) -> Located:
    with workspace.database.reading() as db:
        namespace, projects = projects_of(workspace, db, caller, request)
    projects = projects[:1] if request.prefer_project in projects else projects
    scope = visible(workspace, caller, Filters(namespaces=[namespace]))
    task = workspace.redactor.redact(request.query)[0].replace("\0", " ")
    return files_for(workspace, Question(task), scope, namespace, projects, request.limit)


def files_for(
    workspace: Workspace, question: Question, scope: Scope, namespace: str, projects: Sequence[str], limit: int
) -> Located:
    """The best first, of those that the scope shows. There are no notes yet."""
    clues = Clues(
        question, scope, workspace.indexes, namespace, {it: workspace.histories.of(namespace, it) for it in projects}
    )
    files = [clues.files[place] for place in clues.best(limit)]
    return Located(files=[LocatedFile(path=it.path, project=it.project or None) for it in files], notices=clues.notices)
