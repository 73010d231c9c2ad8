"""Other tools' exports. To add one, write a class like these and list it in `importers`."""

from typing import Protocol

from clew.ingest.fields import Fields
from clew.ingest.importers.memory_tools import McpMemory, Mem0
from clew.ingest.importers.slack import Slack
from clew.ingest.importers.trackers import Bugzilla, GitHub, Jira
from clew.ingest.rows import Row
from clew.text.decoding import Notify


class Importer(Protocol):
    """Translates one tool's rows. It lives for one import, so it may learn from earlier rows."""

    def claims(self, fields: Fields) -> bool:
        """Whether this is the tool's row. A table's header is offered too, with empty cells."""

    def memories(self, row: Row) -> list[Fields]:
        """What the row stands for. Each memory has a stable ref, so that a second import updates it.

        It has no field that the row has no column for, and an empty one for an empty cell. It may have a SNAPSHOT.
        Raises ValueError, with a message for the user, for a row that cannot be read.
        """

    def cut_short(self, rows: int) -> str | None:
        """After its last row, a notice of what is missing: where the tool stops an export, or what was left out."""


def importers(notify: Notify, *, private: bool) -> list[Importer]:
    """In the order in which they are offered a row. With `private`, private conversations are kept."""
    return [Jira(notify), Bugzilla(notify), GitHub(notify), Slack(notify, private), Mem0(), McpMemory()]
