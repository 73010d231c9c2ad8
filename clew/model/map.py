"""One place on the dashboard's map of the code: a folder, a file or a definition."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from clew.model import limits
from clew.model.base import FilePath, Label, Response
from clew.model.code import Defined, Expert, InRepository, ListingItem, Reference
from clew.model.memories import StoredMemory

Measure = Literal["changes", "people", "notes"]
RECENT_DAYS = 90
"""Counted back from the project's latest commit, so that a project at rest still shows where the work was."""


class AskMap(InRepository):
    path: FilePath | None = None
    """A folder or a file, by its whole path. Default: the project."""
    symbol: Label | None = None
    """A definition in that file, such as `Cart.total`."""
    line: int | None = Field(None, ge=1, lt=2**31)
    """Without `symbol`, it gives the definition around this line, or else the file."""
    own_files: bool = False
    """Leave a folder's subfolders out of its parts, changes, people and notes."""
    measure: Measure | None = None
    """What to count for each part and entry of a folder."""
    skip: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=limits.PAGE_ITEMS)
    """How many changes and notes to give, after the first `skip`."""

    @property
    def places(self) -> slice:
        return slice(self.skip, self.skip + self.limit)


class Tile(Response):
    path: str
    kind: Literal["folder", "files", "file", "document"]
    """`files` is a folder without its subfolders."""
    about: str
    files: int
    lines: int
    """Of code. Tests count only where there is nothing else."""
    test: bool = False
    aside: bool = False
    """Examples, benchmarks, scripts and the like."""
    count: int | None = None
    """By the `measure`: its recent commits, its expert's commits, or the notes on what is in it."""
    changed: datetime | None = None
    expert: str | None = None


class Arrow(Response):
    source: str
    target: str
    weight: int
    """For each file of the source, how many of the target's definitions it certainly uses; summed."""


class Folder(Response):
    size: str
    parts: list[Tile]
    """Those of the overview, all of them."""
    arrows: list[Arrow]
    """Between the parts, the heaviest first."""
    uses: list[Arrow]
    """To other folders."""
    used_by: list[Arrow]
    entries: list[Tile]
    """All that is stored directly in it, tests and documents too."""
    recent_days: int = RECENT_DAYS
    latest: datetime | None = None
    """With the measure `changes`: the date of the project's latest commit."""


class Call(Response):
    line: int
    name: str
    path: str
    """With `name`: the definition that is called."""


class Source(Response):
    first: int
    """The number of the first line."""
    lines: list[list[tuple[str, str]]]
    """Each as pieces of a kind and a text. The kind is such as `keyword`, `string` or `comment`, or empty."""
    outline: list[Defined]
    """The whole file's definitions."""
    calls: list[Call]
    """The certain ones in these lines."""


class Commit(Response):
    id: str
    """Its memory's."""
    commit: str
    subject: str
    author: str
    date: datetime
    about: str | None = None
    """For a definition: `its lines`, `names it` or `its file`."""


class NoteOn(Response):
    names: str
    """The definition, file or folder for which it is listed."""
    memory: StoredMemory


class MapPlace(Response):
    """What calls or tests it is left to `impact`."""

    namespace: str
    project: str
    projects: list[str]
    """All in the namespace that have code."""
    of: list[Defined]
    """One, or a definition's overloads. A file that is no code has the kind `document`."""
    missing: str | None = None
    """What was asked for and is not there. `of` is then the nearest thing that is."""
    elsewhere: list[Defined] = Field(default_factory=list)
    """With `missing`: what has its name now."""
    missing_entity: str | None = None
    """With `missing`: the id of a file that only commits or notes still name."""
    about: str = ""
    entity: str | None = None
    """Its id in the graph."""
    folder: Folder | None = None
    source: Source | None = None
    callees: list[Reference] = Field(default_factory=list)
    implements: list[Reference] = Field(default_factory=list)
    imports: list[Reference] = Field(default_factory=list)
    changes: list[Commit] = Field(default_factory=list)
    people: list[Expert] = Field(default_factory=list)
    owners: list[ListingItem] = Field(default_factory=list)
    notes: list[NoteOn] = Field(default_factory=list)
    totals: dict[str, int] = Field(default_factory=dict)
    """The whole lengths of the lists that may be cut."""
    notices: list[str] = Field(default_factory=list)
