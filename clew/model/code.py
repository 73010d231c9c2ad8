"""Definitions in a repository, and what a change to one reaches."""

from datetime import datetime
from operator import not_
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from clew.model import limits
from clew.model.base import Label, Namespace, Request, Response
from clew.model.memories import StoredMemory

Names = Annotated[
    list[Label],
    Field(min_length=1, max_length=limits.IMPACT_NAMES),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class InRepository(Request):
    project: Label | None = None
    """It may be left out where only one fits."""
    prefer_project: Label | None = None
    """The one to try first when `project` is left out. Clients give the current one."""
    namespace: Namespace | None = None
    """Default: the active namespace."""


class AskImpact(InRepository):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": ["Cart.total"]}]})

    name: Names
    """`Type.method`, a function, a file, a folder, `path:line` or `path:name`."""
    depth: int = Field(1, ge=1, le=limits.IMPACT_DEPTH)
    """2 adds the callers' callers, and so on."""
    limit: int = Field(500, ge=1, le=limits.IMPACT_ITEMS)
    """The most entries in each list."""
    lenient: bool = False
    """Pass over a name that fits nothing, and take all that another fits, as for the names in a diff."""


class Defined(Response):
    """A definition, a file or a folder."""

    name: str
    path: str
    line: int | None = None
    """That of a definition's name."""
    lines: tuple[int, int] | None = None
    kind: str
    """Such as `function`, `method`, `class`, `interface`, `file` or `folder`."""
    signature: str = ""
    project: str | None = None


class Reference(Response):
    """A place in the code that refers to another."""

    name: str
    """The definition that it is in, or else its file's path."""
    path: str
    line: int
    certain: bool = True
    """False where only a name fits, here or on the way here."""
    depth: int = 1
    to: str | None = None
    """What it calls, imports or is named after."""


class Companion(Response):
    path: str
    commits: int
    """How many changed both."""


class Expert(Response):
    name: str
    commits: int
    last: datetime
    """The date of the latest."""


class Impact(Response):
    of: list[Defined]
    ambiguous: bool = False
    """A name fits several things. `of` has those to choose from, and the other lists are empty."""
    callers: list[Reference] = Field(default_factory=list)
    """One for each call site outside tests, the nearest and the certain first."""
    through: list[Reference] = Field(default_factory=list)
    """Calls of the methods that these implement or override."""
    mentions: list[Reference] = Field(default_factory=list)
    """Where the name is written, for what nothing calls: a constant, a callback, or a definition that is gone."""
    implementers: list[Reference] = Field(default_factory=list)
    """Indirect ones too."""
    importers: list[Reference] = Field(default_factory=list)
    tests: list[Reference] = Field(default_factory=list)
    """Tests that call, implement or import it, or are named after it. With none within `depth`, the nearest."""
    changes_with: list[Companion] = Field(default_factory=list)
    """Files that usually change in the same commits."""
    notes: list[StoredMemory] = Field(default_factory=list)
    people: list[Expert] = Field(default_factory=list)
    totals: dict[str, int] = Field(default_factory=dict)
    """How long each list of references would be without `limit`, as far as the walk went."""
    complete: bool = True
    """False, with a notice, if a list was cut or some references are not read."""
    notices: list[str] = Field(default_factory=list)


class AskLocate(InRepository):
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "The cart's total ignores vouchers"}]})

    query: str = Field(min_length=1, max_length=limits.TASK_CHARACTERS)
    """The task, or a whole issue with its title on the first line."""
    limit: int = Field(5, ge=1, le=limits.RESULTS)
    """The most files."""


class LocatedSymbol(Response):
    name: str
    lines: tuple[int, int]


class LocatedFile(Response):
    path: str
    project: str | None = None
    symbols: list[LocatedSymbol] = Field(default_factory=list)
    """Where to look first."""
    because: list[str] = Field(default_factory=list)
    tests: list[str] = Field(default_factory=list)
    """The files of its tests."""


class Located(Response):
    files: list[LocatedFile]
    """The likeliest first."""
    notes: list[StoredMemory] = Field(default_factory=list)
    """The team's notes on these files."""
    notices: list[str] = Field(default_factory=list)


class AskOverview(InRepository):
    path: Label | None = None
    """A folder or a file. Default: the whole project."""
    max_tokens: int = Field(1000, ge=limits.LEAST_TOKENS, le=20_000)
    """A budget for the text, at four bytes a token."""


class ProjectPart(Response):
    path: str
    """A folder or a file. A folder stands without the subfolders that are parts themselves."""
    about: str
    """In the project's own words. Empty where it has none."""
    files: int
    lines: int
    symbols: list[Defined]
    """Those that most other files use."""
    depends_on: list[str]
    people: list[str] = Field(default_factory=list)


class Overview(Response):
    project: str | None
    path: str
    about: str
    text: str
    parts: list[ProjectPart]
    """Those in the text: the largest first, and examples and the like last."""
    notices: list[str] = Field(default_factory=list)


class ListingItem(Response):
    """It has only the fields that fit its listing."""

    name: str
    """A definition, a file, a person, or a commit's subject line."""
    path: str | None = Field(None, exclude_if=not_)
    line: int | None = Field(None, exclude_if=not_)
    certain: bool = Field(True, exclude_if=bool)
    to: str | None = Field(None, exclude_if=not_)
    """Which of several subjects it refers to."""
    about: str | None = Field(None, exclude_if=not_)
    commit: str | None = Field(None, exclude_if=not_)
    author: str | None = Field(None, exclude_if=not_)
    date: datetime | None = Field(None, exclude_if=not_)
    """A commit's, or that of a person's latest."""
    commits: int | None = Field(None, exclude_if=not_)


class Listing(Response):
    """The graph's own answer to a question about a repository."""

    asks: Literal["callers", "implementers", "tests", "experts", "changes", "files", "overview"]
    of: str
    namespace: str | None = None
    project: str | None = None
    """Whose paths and commits these are. Null for a task's files from several projects."""
    about: str | None = Field(None, exclude_if=not_)
    """On an overview: what the whole is."""
    total: int
    complete: bool
    """False if `items` has fewer than `total`, or a notice says what may be missing."""
    items: list[ListingItem]
