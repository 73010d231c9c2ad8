"""What a hook adds to an agent's context. The hook keeps its session's state, so nothing here depends on the past."""

from clew.engine.priming import snapshot
from clew.engine.prompts import query_of
from clew.engine.registry import operation
from clew.engine.routing import routed
from clew.engine.workspace import Workspace
from clew.model import injection
from clew.model.access import Caller
from clew.model.agents import HookRequest, Injection, PrimeRequest
from clew.model.moments import zone
from clew.model.search import Hit, SearchRequest

RELEVANT = 0.5
"""The relevance that the best memory must reach for a prompt to get any."""
ALSO_RELEVANT = 0.25
"""Once one has, the prompt is known to be about something stored, and the next ones need less."""
MOST_MEMORIES = 3
CANDIDATES = 10


@operation("hook", "read")
def hook(workspace: Workspace, caller: Caller, request: HookRequest) -> Injection:
    """The few memories that really bear on a prompt, as text to inject; without a prompt, the priming snapshot."""
    namespaces = [workspace.namespace(request.namespace)]
    caller.require_read(namespaces[0])
    if request.prompt is None:
        asked = PrimeRequest(namespaces=namespaces, **request.model_dump(include={"project", "session", "timezone"}))
        primed = snapshot(workspace, caller, asked, without=set(request.injected))
        return Injection(text=primed.text, items=[*primed.items], notices=primed.notices)

    # Redacted before it is cut, since half of a secret would no longer be recognised.
    query = query_of(workspace.redactor.redact(request.prompt)[0])
    if query is None:
        return Injection(text="", items=[])
    found = routed(workspace, caller, search_for(query, namespaces, request))
    new = [hit for hit in relevant(found.results) if hit.id not in request.injected]
    lines = (injection.entry(dict(hit), zone=zone(request.timezone), project=request.project) for hit in new)
    return Injection(text=injection.block(lines), items=[*new], query=query if new else None, notices=found.notices)


def search_for(query: str, namespaces: list[str], request: HookRequest) -> SearchRequest:
    return SearchRequest(
        query=query,
        namespaces=namespaces,
        boost_project=request.project,
        include_captured=False,
        limit=CANDIDATES,
        graph=True,
        route_by=request.route_by,
        timezone=request.timezone,
    )


def relevant(hits: list[Hit]) -> list[Hit]:
    hits = [hit for hit in hits if not hit.superseded_by]  # a question about the past brings them in
    if not any(hit.relevance >= RELEVANT for hit in hits):
        return []
    return [hit for hit in hits if hit.relevance >= ALSO_RELEVANT][:MOST_MEMORIES]
