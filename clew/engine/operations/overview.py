"""The map of a project or a folder."""

from clew.engine.code import projects_of, subjects_called, unknown_name
from clew.engine.overview import overview_of
from clew.engine.registry import operation
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.code import AskOverview, Overview
from clew.model.errors import Conflict
from clew.model.search import Filters


@operation("overview")
def overview(workspace: Workspace, caller: Caller, request: AskOverview) -> Overview:
    scope = visible(workspace, caller, Filters(namespaces=[workspace.namespace(request.namespace)]))
    with workspace.code.asked() as (db, notices):
        namespace, projects = projects_of(workspace, db, caller, request)
        name = request.path or "."
        fits = subjects_called(db, namespace, projects, request.prefer_project, name.rstrip("/") + "/")
        if not (places := [it for it in fits if not it.definition]):
            raise unknown_name(db, namespace, projects, name)
        if len(places) > 1:
            choices = ", ".join(dict.fromkeys(f"{it.address} in {it.project}" for it in places[:10]))
            raise Conflict(f"That fits several: {choices}. Give the whole path, or name the project.")
        found = overview_of(workspace, db, scope, places[0], request.max_tokens)
    return found.model_copy(update={"notices": notices})
