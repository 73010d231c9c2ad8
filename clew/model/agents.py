"""What coding agents ask for: a project's context, the snapshot that primes a session, pods, and hook calls."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from clew.model import limits
from clew.model.base import Label, Moment, Namespace, Paged, Request, Response, Zone
from clew.model.memories import StoredMemory
from clew.model.search import Filters, Hit, Mode

Ids = Annotated[list[Annotated[str, StringConstraints(max_length=128)]], Field(max_length=limits.BATCH_ITEMS)]
Prompt = Annotated[str, StringConstraints(max_length=limits.PROMPT_CHARACTERS)]


class ContextRequest(Filters):
    project: Label | None = None
    """The project at hand. Unless `projects` or `pods` is given, only its memories and those of no project count."""
    query: str | None = Field(None, min_length=1, max_length=limits.QUERY_CHARACTERS)
    """Order by how well they match this, instead of pinned first and then newest first."""
    mode: Mode = "hybrid"
    limit: int = Field(10, ge=1, le=limits.RESULTS)


class Context(Response):
    total: int
    """How many memories pass the filters."""
    items: list[StoredMemory]
    text: str
    """The same, as a block for an agent's prompt. Empty when there are none."""
    notices: list[str] = Field(default_factory=list)


class PrimeRequest(Request):
    namespaces: list[Namespace] | None = None
    """Default: the active namespace."""
    also_read: list[Namespace] = Field(default_factory=list, max_length=100)
    """Beside those."""
    all_namespaces: bool = False
    project: Label | None = None
    """Leave out what belongs to other projects, unless it is pinned."""
    session: Label | None = None
    """Also what was saved in this session."""
    max_tokens: int = Field(1500, ge=50, le=20_000)
    """A budget for the text, at four bytes a token."""
    timezone: Zone | None = None


class Snapshot(Response):
    text: str
    """A block for an agent's prompt. Empty when there is nothing to say."""
    omitted: int
    """How many more memories qualified than the budget had room for."""
    notices: list[str] = Field(default_factory=list)


class Primed(Snapshot):
    items: list[StoredMemory]
    """The memories in the text, in its order."""


class ListPods(Filters, Paged):
    """Projects, then sessions; of each, the last written to first."""


class Pod(Response):
    pod: str
    """As the `pods` filter takes it: `project:NAME` or `session:ID`."""
    type: Literal["project", "session"]
    name: str
    memories: int
    sources: list[str]
    """The tools that wrote to it."""
    written_at: datetime
    """The `created_at` of its newest memory."""


class AgentSession(Request):
    namespace: Namespace | None = None
    """Default: the active namespace."""
    project: Label | None = None
    session: Label | None = None
    injected: Ids = Field(default_factory=list)
    """The ids of the memories that this session has been given."""


class HookRequest(AgentSession):
    model_config = ConfigDict(json_schema_extra={"examples": [{"prompt": "why do receipts bounce?"}]})

    prompt: Prompt | None = None
    """Without it, `files` or `command`, the session is primed."""
    files: list[Label] | None = Field(None, max_length=limits.HOOK_FILES)
    """Those that the agent is about to read or change: absolute, or from the project's top. Default: the command's."""
    command: Prompt | None = None
    """A shell command that it is about to run. It is neither stored nor logged."""
    also_read: list[Namespace] = Field(default_factory=list, max_length=100)
    """Namespaces to read beside `namespace`. One that the token may not read is left out, with a notice."""
    route_by: Literal["auto", "rules"] = "rules"
    """`auto` lets a configured language model read the prompt."""
    timezone: Zone | None = None

    @property
    def is_tool_call(self) -> bool:
        return self.files is not None or self.command is not None

    @model_validator(mode="after")
    def _check_cue(self) -> Self:
        if self.is_tool_call and self.prompt is not None:
            raise ValueError("`files` and `command` take the place of `prompt`; send them in a request of their own")
        return self


class Injection(Response):
    text: str
    """What to add to the agent's context. Empty when nothing is relevant, or all of it was injected before."""
    items: list[Hit | StoredMemory]
    query: str | None = None
    """What was searched for, if it recalled anything. The activity log keeps this, and nothing of other prompts."""
    notices: list[str] = Field(default_factory=list)


class Exchange(AgentSession):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"prompt": "why do receipts bounce?", "reply": "The SPF record had expired."}]}
    )

    prompt: Prompt = ""
    reply: Prompt = ""
    source: Label | None = None
    created_at: Moment | None = None
    """When the prompt was sent. Default: now."""
    id: Annotated[str, Field(pattern=r"^[\w.:-]{1,200}$")] | None = None
    """The agent's own id for it, by which it is known in another session's transcript."""
    continues: list[Label] = Field(default_factory=list, max_length=100)
    """The sessions that this one was forked from, whose exchanges it may repeat."""


class Exchanges(Request):
    items: list[Exchange] = Field(max_length=limits.BATCH_ITEMS)
    """In the order in which they took place."""
    namespace: Namespace | None = None
    """For items that name none."""
    include_forgotten: bool = False
    """Also bring back the episodes and instructions that someone has forgotten."""


class Captured(Response):
    items: list[StoredMemory]
    """The episode; none when the exchange said too little to keep."""
    learned: list[StoredMemory] = Field(default_factory=list)
    """The standing instructions in the prompt that were new, as conventions."""
    notices: list[str] = Field(default_factory=list)


class CapturedMany(Response):
    created: int
    """How many episodes were new."""
    unchanged: int
    learned: list[StoredMemory]
    distilling: bool
    """Whether the language model will read the new episodes in the background."""
    notices: list[str] = Field(default_factory=list)
