"""Running statements. Nothing outside `store` may import this."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Tests against a list of any length, given as one parameter by `listed`."""
Values = tuple[Any, ...]


def listed(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


class Sql:
    """One connection. Rows are plain tuples."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def all(self, query: str, *values: Any) -> list[Values]:
        return self._connection.execute(query, values).fetchall()

    def each(self, query: str, *values: Any) -> Iterator[Values]:
        """For results that are too large to hold."""
        return self._connection.execute(query, values)

    def one(self, query: str, *values: Any) -> Values | None:
        found = self.all(query, *values)
        return found[0] if found else None

    def value(self, query: str, *values: Any) -> Any:
        """The first column of the first row; None without a row."""
        found = self.one(query, *values)
        return found[0] if found else None

    def column(self, query: str, *values: Any) -> list[Any]:
        return [value for (value,) in self._connection.execute(query, values)]

    def run(self, statement: str, *values: Any) -> int:
        """Returns how many rows it changed."""
        return self._connection.execute(statement, values).rowcount

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(statement, rows)


class Table:
    """The operations on one table, or on a few that belong together."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
