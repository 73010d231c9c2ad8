"""Running statements. Nothing outside `store` may import this.

Statements are written for SQLite. Those of the record also run on PostgreSQL, so they keep to what
`postgres/transactions.py` translates, and give an order wherever one matters.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Tests against a list of any length, given as one parameter by `listed`."""
Values = tuple[Any, ...]


def listed(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


class Sql(ABC):
    """Rows are plain tuples."""

    @abstractmethod
    def all(self, query: str, *values: Any) -> list[Values]: ...

    @abstractmethod
    def each(self, query: str, *values: Any) -> Iterator[Values]:
        """For results that are too large to hold."""

    @abstractmethod
    def run(self, statement: str, *values: Any) -> int:
        """Returns how many rows it changed."""

    @abstractmethod
    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def hold(self, names: Iterable[str]) -> None:
        """Until this transaction ends, any other that asks for one of these names waits."""

    def one(self, query: str, *values: Any) -> Values | None:
        found = self.all(query, *values)
        return found[0] if found else None

    def value(self, query: str, *values: Any) -> Any:
        """The first column of the first row; None without a row."""
        found = self.one(query, *values)
        return found[0] if found else None

    def column(self, query: str, *values: Any) -> list[Any]:
        return [value for (value,) in self.all(query, *values)]


class Table:
    """The operations on one table, or on a few that belong together."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def _recreate(self, tables: dict[str, str], indexes: Iterable[str]) -> None:
        """Drop derived tables, given with their columns, and make them again empty."""
        for table, columns in tables.items():
            self._sql.run(f"DROP TABLE IF EXISTS {table}")
            self._sql.run(f"CREATE TABLE {table} {columns}")
        for index in indexes:
            self._sql.run(f"CREATE INDEX {index}")


class Namespaced(Table):
    """A table of the record whose rows each belong to a namespace, and go with it."""

    name: str

    def namespaces(self) -> list[str]:
        return self._sql.column(f"SELECT DISTINCT namespace FROM {self.name}")

    def delete_namespace(self, namespace: str) -> int:
        return self._sql.run(f"DELETE FROM {self.name} WHERE namespace = ?", namespace)


def inserting(table: str, columns: Collection[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def among(namespaces: Iterable[str] | None, column: str = "namespace") -> tuple[str, Values]:
    """A condition on a table's `namespace`, and its values. None stands for all."""
    return ("TRUE", ()) if namespaces is None else (f"{column} {IN_LIST}", (listed(namespaces),))


class Meta(Table):
    """Single values by name, such as the store's id and each index's version."""

    def get(self, key: str, default: Any = None) -> Any:
        found = self._sql.value("SELECT value FROM meta WHERE key = ?", key)
        return default if found is None else found

    def set(self, key: str, value: str | int) -> None:
        query = "INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self._sql.run(query, key, value)
