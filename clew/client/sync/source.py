"""What a sync asks of each source of knowledge. To add one, write a `Source` and list it in `run.SOURCES`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from clew.client.report import Report
from clew.client.sync.tree import Tree
from clew.client.transport import Call, Json


@dataclass(frozen=True)
class Job:
    """What all the sources of one run share."""

    call: Call
    tree: Tree
    scope: Json
    """The `project` and `namespace` to write to."""
    reaches: list[str]
    """The commits whose history is stored already."""
    interrupted: bool
    """The run before did not finish, so the store may have commits that `reaches` does not lead to."""


class Step(NamedTuple):
    """A second or two of work. Steps run in other threads, two at a time."""

    items: int
    send: Callable[[], None]


class Source(Protocol):
    name: str
    unit: str
    """What `doctor` calls its items."""
    report: Report

    def __init__(self, job: Job) -> None: ...

    def waiting(self) -> int:
        """How many items differ from what is stored. It changes nothing."""

    def lag(self, since: float) -> int:
        """How many of those are news: not what the run that finished at that time had to refuse."""

    def steps(self) -> Iterator[Step]:
        """The newest items first."""

    def finish(self) -> None:
        """Called once every source's steps are done. This is the time to delete."""


def new_report() -> Report:
    return Report("created", "updated", "unchanged", "removed", "moved")
