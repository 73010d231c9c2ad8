"""Entities, the graph between them, and users' corrections to it."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from clew.model import limits
from clew.model.base import Label, Namespace, Page, Paged, Request, Response
from clew.model.code import Defined, ListingItem
from clew.model.memories import Note, StoredMemory
from clew.model.search import EntityRef

Action = Literal["alias", "merge", "split", "ignore", "relate", "declare"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
CO_MENTION = "mentioned with"


class Entity(EntityRef):
    mentions: int
    """How many live memories name it."""


class FindEntities(Paged):
    """An exact match first, then by `named`."""

    name: Label | None = None
    """A name, an alias, or the start of one. Case and punctuation do not matter."""
    type: Label | None = None
    """Such as `person`, `service`, `technology`, `ticket`, `identifier`, `file`, `directory` or `release`."""
    namespace: Namespace | None = None
    """Default: the active namespace."""
    all_namespaces: bool = False


class FoundEntity(Entity):
    exact: bool = False
    """The name asked for is its name or one of its aliases."""
    named: int = 0
    """How many of its `mentions` are in a memory's own words, and not just as its author, file or release."""


class Entities(Page[FoundEntity]):
    suggestions: list[str] = Field(default_factory=list)
    """Names that are spelt nearly the same, when nothing matches."""
    similar: list[Entity] = Field(default_factory=list)
    """When no match is exact: other entities that are spelt nearly the same, or whose name holds this one."""
    types: dict[str, int] = Field(default_factory=dict)
    """How many entities of each type match, whichever type was asked for."""
    notices: list[str] = Field(default_factory=list)


class ByName(Request):
    namespace: Namespace | None = None
    """Where a name is looked up. Default: the active namespace."""
    project: Label | None = None
    """Whose definition, file, folder or release a name means."""
    prefer_project: Label | None = None
    """The one to try first when `project` is left out. Clients give the current one."""


class ByEntity(ByName):
    id: Label
    """An entity's id, name or alias, or `path:line`. The id of a merged entity stands for the one that it joined."""


class ShowEntity(ByEntity):
    limit: int | None = Field(None, ge=1, le=limits.PAGE_ITEMS)
    """The most entries in each list, and the most relations of each sort. Default: what fits in a few kilobytes."""


class ListRelations(ByEntity, Paged):
    """Typed relations first, then co-mentions; of each, those that most memories state first."""


class ListMentions(ByEntity, Paged):
    """Newest first."""

    other: Label | None = None
    """Only the memories that also name this entity."""


class Relation(Response):
    verb: str
    """`uses`, `depends on`, `owns` and the like; `mentioned with` when the two only share memories."""
    direction: Literal["out", "in", "both"]
    """`out`: this entity VERB the other. `in`: the other VERB this one. `both`: a co-mention."""
    entity: EntityRef
    memories: list[str]
    """The ids of the newest memories that state it."""
    count: int
    """How many memories state it."""
    declared: bool = False
    """A user stated it with `relate`."""
    certain: bool = Field(True, exclude_if=bool)
    """False for a call in the code where only the name fits. It is left out when true."""


class Place(Response):
    """Measured on the entity's neighbourhood, two links deep."""

    degree: int
    """How many entities it is linked to."""
    centrality: float
    """Its betweenness, from 0 to 1: the share of shortest paths that pass through it."""
    community: list[EntityRef]
    """The best-linked other members of its cluster."""


class InCode(Response):
    """What a repository says of an entity. Each list is empty where it does not apply."""

    definition: Defined | None = None
    about: str = ""
    """The first sentence of its docstring or comment."""
    contents: list[ListingItem] = Field(default_factory=list)
    """A type's members, a file's definitions, a folder's files and folders, or the files of a commit."""
    callers: list[ListingItem] = Field(default_factory=list)
    callees: list[ListingItem] = Field(default_factory=list)
    implementers: list[ListingItem] = Field(default_factory=list)
    implements: list[ListingItem] = Field(default_factory=list)
    imports: list[ListingItem] = Field(default_factory=list)
    """The files that a file depends on, or the folders that a folder does."""
    importers: list[ListingItem] = Field(default_factory=list)
    tests: list[ListingItem] = Field(default_factory=list)
    changes: list[ListingItem] = Field(default_factory=list)
    """Commits, newest first. A definition's own come first, and `about` says `its lines`, `names it` or `its file`."""
    owners: list[ListingItem] = Field(default_factory=list)
    experts: list[ListingItem] = Field(default_factory=list)
    """Those who have changed it, or a definition's file, most and latest."""
    areas: list[ListingItem] = Field(default_factory=list)
    """The folders that a person knows best."""
    notes: list[Note] = Field(default_factory=list)
    """The team's notes on it, on what is in it and on what it is in, the most specific first. Long ones are cut."""
    totals: dict[str, int] = Field(default_factory=dict)
    """The whole length of each list that was cut."""


class EntityContext(InCode, Entity):
    ambiguous: bool = False
    """The name fits others as well. This is the most mentioned, and `namesakes` has the rest."""
    namesakes: list[EntityRef] = Field(default_factory=list)
    aliases: list[str]
    relations: list[Relation]
    """Typed relations first, then co-mentions."""
    memories: list[StoredMemory]
    """Those about it first, then the newest."""
    place: Place
    notices: list[str] = Field(default_factory=list)


class Traverse(ByEntity):
    depth: int = Field(2, ge=1, le=limits.TRAVERSAL_DEPTH)
    limit: int = Field(limits.TRAVERSAL_NODES, ge=1, le=limits.TRAVERSAL_NODES)
    """The most nodes to return. The nearest and most informative are kept."""


class Node(Entity):
    depth: int | None = None
    """How many links it is from the start."""
    community: int = 0
    """Its cluster within this graph; 0 is the largest."""


class Edge(Response):
    source: str
    target: str
    label: str
    """A relation's verb, read from source to target; or `mentioned with`."""
    typed: bool
    memories: list[str]
    """The ids of the newest memories that state it."""
    count: int
    """How many memories state it."""
    declared: bool = False
    """A user stated it with `relate`."""
    certain: bool = Field(True, exclude_if=bool)
    """False for a call in the code where only the name fits. It is left out when true."""


class Graph(Response):
    nodes: list[Node]
    edges: list[Edge]
    truncated: bool = False
    notices: list[str] = Field(default_factory=list)


class FindPaths(ByName):
    start: Label
    """An entity's id, name or alias."""
    end: Label
    depth: int = Field(limits.TRAVERSAL_DEPTH, ge=1, le=limits.TRAVERSAL_DEPTH)
    """The most links in a path."""
    limit: int = Field(5, ge=1, le=50)
    """The most paths to return."""


class Paths(Graph):
    paths: list[list[str]]
    """The shortest paths, each as the ids of its nodes from start to end."""


class ExportGraph(Request):
    namespace: Namespace | None = None
    """Default: the active namespace."""
    all_namespaces: bool = False
    format: Literal["json", "graphml"] = "json"


class ExportedGraph(Graph):
    graphml: str | None = None
    """With format `graphml`: the document, in place of `nodes` and `edges`."""


class Correct(Request):
    """
    - `alias`: `other` is another name for `name`.
    - `merge`: `name` is merged into `other`.
    - `split`: the spelling `other` is not `name`. Without `other`, `name` leaves the entity that it resolves to.
    - `ignore`: `name` is not an entity.
    - `relate`: `name` `verb` `other`.
    - `declare`: `name` is an entity, of `type` if given.
    """

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"action": "alias", "name": "herald", "other": "mailer"}]}
    )

    action: Action
    name: Name
    other: Name | None = None
    verb: Name | None = None
    type: Name | None = None
    namespace: Namespace | None = None
    """Default: the active namespace."""

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        needed = {"alias": {"other"}, "merge": {"other"}, "relate": {"other", "verb"}}.get(self.action, set())
        allowed = needed | {"split": {"other"}, "declare": {"type"}}.get(self.action, set())
        given = {field for field in ("other", "verb", "type") if getattr(self, field)}
        if needed - given:
            raise ValueError(f"{self.action} also needs {' and '.join(sorted(needed - given))}")
        if given - allowed:
            raise ValueError(f"{self.action} takes no {' or '.join(sorted(given - allowed))}; leave it out")
        return self


class Correction(Response):
    id: str
    action: Action
    name: str
    other: str | None = None
    verb: str | None = None
    type: str | None = None
    namespace: str
    memory: str | None = None
    """The id of the memory that states it, if any."""
    created_at: datetime


class Corrected(Correction):
    outcome: Literal["created", "unchanged", "undone"]
    notices: list[str] = Field(default_factory=list)


class ListCorrections(Paged):
    """Newest first."""

    namespace: Namespace | None = None
    """Default: the active namespace."""
    all_namespaces: bool = False


class UndoCorrection(Request):
    id: Label
    """A correction's id, or a prefix of 8 characters or more."""
