"""The MCP tools, for both transports. Each takes one operation's fields, and gives its response as compact text."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from clew.client.transport import Json
from clew.model import sections
from clew.model.agents import Snapshot
from clew.model.base import refusal
from clew.model.errors import InvalidInput
from clew.model.ids import short
from clew.model.injection import entry, entry_lines, excerpt, flat, indented, later_entries
from clew.model.limits import MEDIUM, STRONG
from clew.model.operations import OPERATIONS
from clew.model.outrun import told, told_briefly

SCOPE = {"type": "boolean", "description": "Only this project and this session."}
LISTED_ITEMS = 40
ENTITY = "An entity's name, alias or id. For code also `Type.method`, a path or `path:line`."


def _results(body: Json) -> Iterator[str]:
    if body["answer"]:
        # On one line, two commands would read as one.
        yield from ("Answer:", *indented(body["answer"]["text"]))
    elif body["listing"]:
        yield from _listed([sections.of_listing(body["listing"], LISTED_ITEMS)])
    for relation in body["relations"]:
        said = flat(f"{relation['source']['name']} {relation['verb']} {relation['target']['name']}")
        yield f"Relation: {said}{' (declared by a user)' * relation['declared']}{_stated(relation)}"
    if not (body["results"] or body["relations"] or body["listing"]):
        yield "Nothing found. Other words or fewer filters may find more."
    for number, hit in enumerate(body["results"], 1):
        paths = "".join(map(_step, hit["via"]))
        opening, *code = entry_lines(hit)
        yield from (f"{number}. {opening.removeprefix('- ')} ({hit['strength']}{paths})", *code)
        above = body["results"][number - 2]["id"] if number > 1 else ""
        yield from (f"   {line}" for line in later_entries(hit, [above]))


def _saved(body: Json) -> Iterator[str]:
    replaced = f" It supersedes {', '.join(map(short, body['supersedes']))}." if body["supersedes"] else ""
    yield f"Memory {short(body['id'])}: {body['outcome']}.{replaced}"
    plain = [other for other in body["similar"] if other["verdict"] != "may-replace"]
    if plain:
        yield "The same, or the same but for one value. To keep only the later of the two, call `supersede`."
        yield from (entry(other, 240, project=body["project"]) + _noticed(body, other) for other in plain)
    if others := [other for other in body["similar"] if other not in plain] + body["nearby"]:
        yield "The nearest other notes, which probably still hold. Call `supersede` only if one has become untrue."
        for it in others:
            label = ", ".join([it["created_at"][:10], short(it["id"]), *told_briefly(it)])
            yield flat(f"- [{label}] {excerpt(it['text'], 240)}")


def _noticed(saved: Json, other: Json) -> str:
    if datetime.fromisoformat(other["created_at"]) > datetime.fromisoformat(saved["created_at"]):
        return " (this one is the later of the two)"
    return f" (the new one: {other['reason']})"


def _superseded(body: Json) -> Iterator[str]:
    yield f"{short(body['later']['id'])} supersedes {short(body['earlier']['id'])}, which stays in history."


def _reviews(body: Json) -> Iterator[str]:
    if body["items"] or not body["outrun"]:
        yield f"Pairs: {body['total']}." if body["items"] else "Nothing to review."
    for pair in body["items"]:
        decided = pair["decided"]
        about = f"decided {decided['decision']} by {decided['by']}" if decided else f"the later one: {pair['reason']}"
        about += f"; a model was unsure: {pair['model_why']}" if pair.get("model_why") else ""
        yield flat(f"{short(pair['earlier']['id'])}-{short(pair['later']['id'])} ({about})")
        yield from (entry(pair[side], 360) for side in ("earlier", "later"))
    yield from [f"Notes that the code has outrun: {body['outrun_total']}."] if body["outrun"] else []
    for note in body["outrun"]:
        yield entry(note | {"drift": []})
        yield from (f"  {line}" for line in _drift(note))


def _drift(memory: Json) -> Iterator[str]:
    for it in memory["drift"]:
        yield flat(f"drift: {told(it)}, {it['date'][:10]}" + (f" ({it['subject']})" if it["subject"] else ""), 400)
    if it := memory["confirmed"]:
        yield flat(f"confirmed by {it['by']} after {'; '.join(map(told, it['drift']))}. {it['why'] or ''}", 400)


def _memory(body: Json) -> Iterator[str]:
    names = ("id", "ref", "kind", "created_at", "namespace", "project", "source", "author", "document", "tags", "files")
    for name in (*names, "supersedes", "superseded_by", "pinned", "archived", "disputed", "dispute_reason"):
        if value := body[name]:
            yield f"{name}: {flat(', '.join(value) if isinstance(value, list) else str(value))}"
    # Whole, with their line breaks: this is where an agent comes for the exact command or code.
    yield from (f"{name}: {body[name]}" for name in ("title", "text", "why", "impact", "details") if body[name])
    yield from _drift(body)
    yield from later_entries(body)


def _forgotten(body: Json) -> Iterator[str]:
    yield f"Forgotten: {body['forgotten']}{', and wiped from the files' if body['purged'] else ''}."


def _snapshot(body: Json) -> Iterator[str]:
    yield body["text"] or "Nothing is pinned, and this project has no conventions, gotchas, decisions or tasks stored."
    if body["omitted"]:
        yield f"{body['omitted']} more did not fit the budget."


def _entities(body: Json) -> Iterator[str]:
    yield from (f"- {_entity(item)}{', exact match' if item['exact'] else ''}" for item in body["items"])
    if not body["items"]:
        yield "No entity matches."
    if body["suggestions"]:
        yield f"Spelt nearly the same: {flat(', '.join(body['suggestions']))}"
    if body["next"]:
        yield f"There are more; the next page has cursor {body['next']}."


def _graph(body: Json) -> Iterator[str]:
    names = {node["id"]: flat(node["name"]) for node in body["nodes"]}
    yield "Entities:"
    yield from (f"- {_entity(node)}, depth {node['depth']}" for node in body["nodes"])
    yield "Links, with the ids of the memories that state them:" if body["edges"] else "It has no links."
    depths = {node["id"]: node["depth"] for node in body["nodes"]}
    for edge in body["edges"]:
        # A memory that names five things makes ten co-mentions, and only those that lead outwards say anything.
        if edge["typed"] or depths[edge["source"]] != depths[edge["target"]]:
            yield f"- {names[edge['source']]} {flat(edge['label'])} {names[edge['target']]}{_stated(edge)}"


def _entity_context(body: Json) -> Iterator[str]:
    yield _entity(body)
    if body["aliases"]:
        yield f"Also called: {flat(', '.join(body['aliases']))}"
    yield from _listed(sections.of_entity(body))
    if relations := sections.unlisted_relations(body):
        yield "Relations, with the ids of the memories that state them:"
    for relation in relations:
        ends = [body["name"], relation["verb"], relation["entity"]["name"]]
        yield f"- {flat(' '.join(ends[::-1] if relation['direction'] == 'in' else ends))}{_stated(dict(relation))}"
    if body["memories"]:
        yield "Memories:"
    yield from (line for item in body["memories"] for line in entry_lines(item, 360))


def _impact(body: Json) -> Iterator[str]:
    yield from _listed(sections.of_impact(body))
    yield from _notes(body)


def _located(body: Json) -> Iterator[str]:
    yield from _listed(sections.of_locate(body))
    yield from _notes(body)


def _listed(parts: Iterable[sections.Section]) -> Iterator[str]:
    for title, rows in parts:
        yield from [flat(title)] if title else []
        yield from (f"- {flat(' '.join(row))}" for row in rows)


def _notes(body: Json) -> Iterator[str]:
    yield from ["Notes"] if body["notes"] else []
    yield from map(entry, body["notes"])


def _step(via: Json) -> str:
    link = flat(via.get("relation") or via["entity"] or via["link"])
    return f", via {link} from {short(via['seed'])}" if via["seed"] else f", via {link}"


def _entity(entity: Json) -> str:
    count = entity["mentions"]
    sort = flat(f"{entity['type']} {sections.entity_place(entity)}")
    return f"{flat(entity['name'])} ({sort}), in {count} {'memory' if count == 1 else 'memories'}"


def _stated(link: Json) -> str:
    cited = f" [{', '.join(map(short, link['memories'][:3]))}]" if link["memories"] else ""
    return " (likely)" * ("certain" in link) + cited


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
        try:
            # Checked here too, since a query string would turn a wrong type into text, and hide it.
            self.request.model_validate(fields)
        except ValidationError as error:
            raise refusal(error) from None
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
        _results,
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
        unlisted=("defaults", "now", "timezone", "route_by", "explain"),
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
        _saved,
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
        unlisted=("session", "source", "thread", "idempotency_key"),
        from_origin=("source", "project", "session"),
    ),
    "details": Tool(
        "Read a memory",
        "Read one memory in full, with the details that lists leave out. It takes the 8-character ids shown in "
        "search results and in <clew-memory> blocks.",
        "details",
        _memory,
    ),
    "supersede": Tool(
        "Replace a memory",
        "Say that one stored memory replaces another, when you know that the old one is out of date or says the same. "
        "The old one leaves search and stays in history. Do not use it when both are true, as for two environments.",
        "supersede",
        _superseded,
        hints={"old": "The id of the outdated memory.", "new": "The id of the one that holds.", "why": "How you know."},
    ),
    "review": Tool(
        "Review changed facts",
        "List the pairs of memories in which the later may outdate or repeat the earlier. With `id` and `decision`, "
        "settle one first: `replace` (the later holds), `same` (one fact), `both` (both are true) or `undo`. It "
        "also lists notes whose code has changed: `confirm` one, `archive` it, or give its new `text`. Decide "
        "only what the notes, the code or the user make clear.",
        "decide_and_list",
        _reviews,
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
        _forgotten,
        destroys=True,
    ),
    "prime": Tool(
        "Start warm",
        "What to know at the start of work on this project: pinned memories, conventions, gotchas, recent "
        "decisions, open tasks and this session's notes. Call it once when a session starts or its context has been "
        "compacted, unless a <clew-memory> block already holds them.",
        "prime",
        _snapshot,
        shown=Snapshot,
        hints={"project": "Default: the current project."},
        unlisted=("session", "timezone"),
        from_origin=("project", "session"),
    ),
    "impact": Tool(
        "What a change reaches",
        "Before you change code: its callers, implementers, importers, the tests to run, the team's notes on it and "
        "who knows it. Unlike grep, it tells namesakes apart.",
        "impact",
        _impact,
        unlisted=("prefer_project", "lenient"),
        defaults={"limit": 40},
        from_origin=("prefer_project",),
    ),
    "locate": Tool(
        "Files for a task",
        "The files to change for a task or a whole pasted issue, with their symbols, tests and the team's notes.",
        "locate",
        _located,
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
        _entities,
        defaults={"limit": 20},
    ),
    "traverse_graph": Tool(
        "Walk the graph",
        "Map what is connected to an entity, up to some links away: what depends on it, who owns it, what a change "
        "to it may reach. It gives entities and links; `details` reads the memory behind a link. For the facts about "
        "one thing, use `get_entity_context`.",
        "traverse",
        _graph,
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
        _entity_context,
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
