"""The MCP tools, for both transports. Each takes one operation's fields."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel

from clew.api.mcp import replies
from clew.client.transport import Json
from clew.model.agents import Snapshot
from clew.model.base import validated
from clew.model.errors import InvalidInput
from clew.model.limits import MEDIUM, STRONG
from clew.model.operations import OPERATIONS

SCOPE = {"type": "boolean", "description": "Only this project and this session."}
ENTITY = "An entity's name, alias or id. For code also `Type.method`, a path or `path:line`."


class CallOrigin(NamedTuple):
    """Where the agent works. Saves record it."""

    source: str
    project: str | None
    session: str | None

    @property
    def prefer_project(self) -> str | None:
        return self.project


@dataclass(frozen=True)
class Tool:
    title: str
    description: str
    operation: str
    render: Callable[[Json], Iterable[str]]
    destroys: bool = False
    hints: Mapping[str, str] = field(default_factory=dict)
    """Descriptions of fields, where an agent needs more than the request's own."""
    unlisted: tuple[str, ...] = ()
    """Fields that work, but are not worth their room in an agent's context."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    from_origin: tuple[str, ...] = ()
    by_name: bool = False
    """Its `id` is called `name`, which is what an agent has at hand."""
    shown: type[BaseModel] | None = None
    """The part of the response that the agent gets. Default: all of it."""

    @property
    def request(self) -> Any:
        return OPERATIONS[self.operation].request

    @property
    def response(self) -> Any:
        return self.shown or OPERATIONS[self.operation].response

    def input_schema(self) -> Json:
        schema = self.request.model_json_schema()
        required, properties = schema.get("required", ()), {}
        for name, declared in sorted(schema["properties"].items(), key=lambda it: it[0] not in required):
            if name not in self.unlisted:
                plain = _plain(declared) | ({"description": self.hints[name]} if name in self.hints else {})
                properties[self._public(name)] = plain | (
                    {"default": self.defaults[name]} if name in self.defaults else {}
                )
        if "pods" in properties:
            properties["scope"] = SCOPE
        return {"type": "object", "properties": properties, "required": [*map(self._public, required)]}

    def fields(self, arguments: Json, origin: CallOrigin) -> Json:
        """The operation's request. What the agent gave wins, and a null project or session stays empty."""
        fields = {**self.defaults, **{name: getattr(origin, name) for name in self.from_origin}, **arguments}
        if self.by_name and "id" not in fields:
            if not fields.get("name"):
                raise InvalidInput(f"name: it is required. {ENTITY}")
            fields["id"] = fields.pop("name")
        if "pods" in self.request.model_fields and (scope := fields.pop("scope", None)) not in (None, False):
            pods = [f"{sort}:{name}" for sort in ("project", "session") if (name := getattr(origin, sort))]
            if scope is not True or fields.get("pods") is not None:
                raise InvalidInput("scope: it is true or false, and stands in for `pods`. Give only one of them.")
            if not pods:
                raise InvalidInput("scope: this connection names no project or session. Give `pods` instead.")
            fields["pods"] = pods
        # Checked here too, since a query string would turn a wrong type into text, and hide it.
        validated(self.request, fields)
        return fields

    def _public(self, name: str) -> str:
        return "name" if self.by_name and name == "id" else name


def _plain(schema: Json) -> Json:
    """Without the `anyOf` that makes a field nullable, which some agents cannot read and all pay tokens for."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    merged = {**(choices[0] if choices else {}), **schema}
    # The server checks lengths and patterns, and says what is wrong.
    dropped: tuple[str, ...] = ("anyOf", "title", "minLength", "maxLength", "pattern", "format")
    if merged.get("type") == "object":
        dropped += ("additionalProperties", "propertyNames", "maxProperties")
    plain = {key: value for key, value in merged.items() if key not in dropped and value not in (None, [])}
    return plain | {"items": _plain(plain["items"])} if "items" in plain else plain


TOOLS = {
    "search": Tool(
        "Search memory",
        "Search the team's notes, documents, code and commits. Do so before you change unfamiliar code, choose an "
        "approach or debug an error: it may have been decided or solved before. Use plain words, with any exact names "
        "or error text. Set `route` to ask about a time, or for who calls, tests, knows or changed something. A `weak` "
        "result is only the nearest there is.",
        "search",
        replies.results,
        hints={
            "query": 'Plain words. Also "a phrase", prefix*, AND and OR.',
            "queries": "Always give 2 or 3 rewordings, in the terms that the answer would use.",
            "limit": "Default: 10.",
            "graph": "Also follow shared entities to memories that the words alone miss.",
            "hops": "Follow up to this many links in a row, for a question that chains several facts. Default: 1.",
            "route": "Read the question, and search or list to suit.",
            "synthesize": "Also write a short answer with citations.",
            "min_relevance": f"{MEDIUM} leaves out the `weak` results, and {STRONG} keeps only the `strong`.",
            "projects": "Default: all projects.",
            "sources": "Only what these tools wrote.",
            "since": "Written at or after this ISO 8601 date or time, or after a release's tag.",
            "until": "Written at or before this.",
        },
        unlisted=("defaults", "now", "timezone", "route_by", "explain", "also_read"),
    ),
    "remember": Tool(
        "Save a memory",
        "Save something that a later session should know: a decision and its reason, a convention, a preference of "
        "the user's, the cause and fix of a hard bug, a trap, or a task left open. Save when it is settled, or when "
        "the user corrects you or asks you to remember. Do not save what the code or git history already says, "
        "passing progress, or secrets. Write one self-contained fact a call, and call services, files and people by "
        "their exact names: those link it to other memories. When it changes or corrects an earlier memory, put that "
        "one's id in `supersedes`; the old one leaves search and stays in history. The answer lists the nearest "
        "earlier notes. If one has become untrue, settle that with `supersede`, never by saving again. "
        "The project, session and source are filled in for you.",
        "remember",
        replies.saved,
        hints={
            "text": "The fact, in a sentence or two that make sense without this conversation.",
            "title": "A few words; the name of what it is about, if it is about one thing.",
            "why": "The reason behind it.",
            "impact": "What follows from it.",
            "details": "Long material, such as commands or a trace. Searchable, but left out of result lists.",
            "kind": "Conventions, preferences, gotchas, decisions, tasks and open questions prime later sessions.",
            "project": "Default: the current project.",
            "pinned": "Show it at the start of every session, in every project. Use sparingly.",
        },
        unlisted=("session", "source", "thread", "idempotency_key", "if_updated_at"),
        from_origin=("source", "project", "session"),
    ),
    "details": Tool(
        "Read a memory",
        "Read one memory in full, with the details that lists leave out. It takes the 8-character ids shown in "
        "search results and in <clew-memory> blocks.",
        "details",
        replies.details,
    ),
    "supersede": Tool(
        "Replace a memory",
        "Say that one stored memory replaces another, when you know that the old one is out of date or says the same. "
        "The old one leaves search and stays in history. Do not use it when both are true, as for two environments.",
        "supersede",
        replies.superseded,
        hints={"old": "The id of the outdated memory.", "new": "The id of the one that holds.", "why": "How you know."},
    ),
    "review": Tool(
        "Review changed facts",
        "List the pairs of memories in which the later may outdate or repeat the earlier. With `id` and `decision`, "
        "settle one first: `replace` (the later holds), `same` (one fact), `both` (both are true) or `undo`. It "
        "also lists notes whose code has changed: `confirm` one, `archive` it, or give its new `text`. Decide "
        "only what the notes, the code or the user make clear.",
        "decide_and_list",
        replies.reviews,
        hints={
            "id": "A note's id, or a pair's: the earlier id, a dash, the later id.",
            "why": "How you know.",
            "text": "In place of a `decision`.",
        },
        unlisted=("cursor", "all_namespaces"),
        defaults={"limit": 10},
    ),
    "forget": Tool(
        "Delete a memory",
        "Delete a memory for good, with its shared copies. Use it when the user asks, or for something saved by "
        "mistake. For a fact that has merely changed, `remember` the new one with `supersedes`, which keeps the "
        "history.",
        "forget",
        replies.forgotten,
        destroys=True,
        unlisted=("if_updated_at",),
    ),
    "prime": Tool(
        "Start warm",
        "What to know at the start of work on this project: pinned memories, conventions, gotchas, recent "
        "decisions, open tasks and this session's notes. Call it once when a session starts or its context has been "
        "compacted, unless a <clew-memory> block already holds them.",
        "prime",
        replies.snapshot,
        shown=Snapshot,
        hints={"project": "Default: the current project."},
        unlisted=("session", "timezone", "also_read"),
        from_origin=("project", "session"),
    ),
    "impact": Tool(
        "What a change reaches",
        "Before you change code: its callers, implementers, importers, the tests to run, the team's notes on it and "
        "who knows it. Unlike grep, it tells namesakes apart.",
        "impact",
        replies.impact,
        unlisted=("prefer_project", "lenient"),
        defaults={"limit": 40},
        from_origin=("prefer_project",),
    ),
    "locate": Tool(
        "Files for a task",
        "The files to change for a task or a whole pasted issue, with their symbols, tests and the team's notes.",
        "locate",
        replies.located,
        unlisted=("prefer_project",),
        from_origin=("prefer_project",),
    ),
    "overview": Tool(
        "Map a project",
        "A map of the project or one folder: its main parts, their key symbols and dependencies, and who knows each.",
        "overview",
        lambda body: [body["text"]],
        unlisted=("prefer_project",),
        from_origin=("prefer_project",),
    ),
    "search_entity": Tool(
        "Find entities",
        "Find the services, people, files, tickets and technologies that memories name, by name, alias, prefix or "
        "type. Use it when you are unsure what something is called, before `get_entity_context` or `traverse_graph`.",
        "entities",
        replies.entities,
        defaults={"limit": 20},
    ),
    "traverse_graph": Tool(
        "Walk the graph",
        "Map what is connected to an entity, up to some links away: what depends on it, who owns it, what a change "
        "to it may reach. It gives entities and links; `details` reads the memory behind a link. For the facts about "
        "one thing, use `get_entity_context`.",
        "traverse",
        replies.graph,
        hints={"id": ENTITY},
        defaults={"limit": 40},
        from_origin=("prefer_project",),
        by_name=True,
    ),
    "get_entity_context": Tool(
        "All about an entity",
        "What is known about one named thing: its relations and memories. Code also has its callers, tests, last "
        "changes, owners and notes; a person their areas; a tag or a commit's hash what it changed. Use it before you "
        "work on something that you know by name; for a question, use `search`.",
        "entity",
        replies.entity_context,
        hints={"id": ENTITY},
        from_origin=("prefer_project",),
        by_name=True,
    ),
}


@cache
def described_tools() -> list[Json]:
    """As `tools/list` gives them."""
    return [
        {
            "name": name,
            "title": tool.title,
            "description": tool.description,
            "inputSchema": tool.input_schema(),
            "outputSchema": tool.response.model_json_schema(mode="serialization"),
            "annotations": {
                "readOnlyHint": OPERATIONS[tool.operation].access == "read",
                "destructiveHint": tool.destroys,
                "idempotentHint": True,
                "openWorldHint": False,
            },
        }
        for name, tool in TOOLS.items()
    ]
