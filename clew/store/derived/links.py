"""Entities, their mentions and their relations, as the linker writes them.

A negative row is a correction's number: it teaches and names entities as a memory does.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from clew.store.sql import IN_LIST, Table, Values, listed

Role = Literal["title", "subject", "mention", "author"]
"""What an entity is to a memory. `title` and `subject` mean that the memory is about it."""
# A role is stored as its place here, so the lowest number is the strongest.
ROLES: tuple[Role, ...] = ("title", "subject", "mention", "author")
TITLE, SUBJECT, MENTION, AUTHOR = range(4)
IGNORED = 9
"""The role of a mention that a correction hides. It is kept so that undoing the correction finds the memory."""

_TABLES = {
    # Four counts of mentions: all; by memories; by live memories; by those or a correction. Only `uses` counts
    # ignored ones.
    "entities": """(number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, namespace TEXT, key TEXT,
        name_rank INTEGER, name TEXT, type_rank INTEGER, type TEXT, uses INTEGER, degree INTEGER, live INTEGER,
        shown INTEGER)""",
    "mentions": """(row INTEGER, entity INTEGER, live INTEGER, role INTEGER, position INTEGER, mention TEXT,
        name_rank INTEGER, name TEXT, type_rank INTEGER, type TEXT, PRIMARY KEY (row, entity)) WITHOUT ROWID""",
    # `ended_by` is the row of the first ending that is no older than the relation.
    "relations": """(row INTEGER, source INTEGER, verb TEXT, target INTEGER, stated_at INTEGER,
        ended_by INTEGER, PRIMARY KEY (row, source, verb, target)) WITHOUT ROWID""",
    "endings": """(row INTEGER, source INTEGER, verb TEXT, target INTEGER, stated_at INTEGER,
        PRIMARY KEY (row, source, verb, target)) WITHOUT ROWID""",
}
_INDEXES = (
    "entities_key ON entities (namespace, key)",
    "mentions_entity ON mentions (entity, role, row DESC, live)",
    "relations_source ON relations (source)",
    "relations_target ON relations (target)",
    "endings_relation ON endings (source, verb, target, stated_at)",
)
_ENDED_BY = """(SELECT row FROM endings AS e WHERE (e.source, e.verb, e.target) = (r.source, r.verb, r.target)
    AND e.stated_at >= r.stated_at ORDER BY e.stated_at, e.row LIMIT 1)"""
_END = f"UPDATE relations AS r SET ended_by = {_ENDED_BY} WHERE ended_by IS NOT {_ENDED_BY}"
_SETTLED = "name_rank, name, type_rank, type, uses, degree, live, shown"


class Linked(NamedTuple):
    """One memory's mention of one entity, with its votes on the entity's name and type. The lowest rank wins."""

    role: int
    position: int
    mention: str
    name_rank: int
    name: str
    type_rank: int
    type: str


@dataclass
class Links:
    """All that one memory or correction adds to the graph. Entities are given by key."""

    live: bool = True
    stated_at: int = 0
    mentions: dict[str, Linked] = field(default_factory=dict)
    relations: set[tuple[str, str, str]] = field(default_factory=set)
    endings: set[tuple[str, str, str]] = field(default_factory=set)
    """The relations that it says no longer hold."""


class LinkTables(Table):
    def reset(self) -> None:
        for table, columns in _TABLES.items():
            self._sql.run(f"DROP TABLE IF EXISTS {table}")
            self._sql.run(f"CREATE TABLE {table} {columns}")
        for index in _INDEXES:
            self._sql.run(f"CREATE INDEX {index}")

    def rows_naming(self, namespace: str, keys: Iterable[str]) -> list[int]:
        query = "SELECT DISTINCT row FROM entities JOIN mentions ON entity = number WHERE namespace = ?"
        return self._sql.column(f"{query} AND key {IN_LIST}", namespace, listed(keys))

    def replace(self, namespace: str, links: dict[int, Links]) -> set[int]:
        """Give these rows new links, and settle their entities. Returns the rows whose edges changed."""
        sql, rows = self._sql, listed(links)
        numbers = self._numbers(namespace, {key for found in links.values() for key in found.mentions})
        mentions = {
            (row, numbers[key], found.live, *linked)
            for row, found in links.items()
            for key, linked in found.mentions.items()
        }
        old_mentions = set(sql.all(f"SELECT * FROM mentions WHERE row {IN_LIST}", rows))
        gone, new = old_mentions - mentions, sorted(mentions - old_mentions)
        sql.run_many("DELETE FROM mentions WHERE row = ? AND entity = ?", [mention[:2] for mention in gone])
        sql.run_many("INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new)
        related = self._replace_relations(links, numbers)
        self._settle(gone, new)
        edges = {mention[:4] for mention in gone} ^ {mention[:4] for mention in new}
        return {changed[0] for changed in edges} | related

    def _replace_relations(self, links: dict[int, Links], numbers: dict[str, int]) -> set[int]:
        """Returns the rows whose relations changed, ended or came back."""
        changed = {}
        for table in ("relations", "endings"):
            stated = {
                (row, numbers[source], verb, numbers[target], found.stated_at)
                for row, found in links.items()
                for source, verb, target in getattr(found, table)
            }
            columns = "row, source, verb, target, stated_at"
            old = set(self._sql.all(f"SELECT {columns} FROM {table} WHERE row {IN_LIST}", listed(links)))
            changed[table] = old ^ stated
            if changed[table]:
                self._sql.run_many(f"DELETE FROM {table} WHERE ({columns}) = (?, ?, ?, ?, ?)", old - stated)
                self._sql.run_many(f"INSERT INTO {table} ({columns}) VALUES (?, ?, ?, ?, ?)", stated - old)
        rows = {row for row, *_ in changed["relations"]}
        if rows:
            self._sql.run(f"{_END} AND row {IN_LIST}", listed(rows))
        for ending in {ending[1:4] for ending in changed["endings"]}:
            rows.update(self._sql.column(f"{_END} AND (source, verb, target) = (?, ?, ?) RETURNING row", *ending))
        return rows

    def _numbers(self, namespace: str, keys: set[str]) -> dict[str, int]:
        query = f"SELECT key, number FROM entities WHERE namespace = ? AND key {IN_LIST}"
        numbers: dict[str, int] = dict(self._sql.all(query, namespace, listed(keys)))
        if new := sorted(keys - numbers.keys()):
            insert = "INSERT INTO entities VALUES (NULL, ?, ?, ?, 99, '', 99, '', 0, 0, 0, 0)"
            self._sql.run_many(insert, [(entity_id(namespace, key), namespace, key) for key in new])
            numbers.update(self._sql.all(query, namespace, listed(new)))
        return numbers

    def _settle(self, gone: Iterable[Values], new: Iterable[Values]) -> None:
        """Update counts, names and types from the difference alone, so that a much-mentioned entity costs no more."""
        changes: dict[int, list[tuple[int, int, bool, Linked]]] = defaultdict(list)
        for sign, mentions in ((-1, gone), (1, new)):
            for row, entity, is_live, *fields in mentions:
                changes[entity].append((sign, row, is_live, Linked._make(fields)))
        query = f"SELECT number, {_SETTLED} FROM entities WHERE number {IN_LIST}"
        settled, orphans = [], []
        for number, *votes, uses, degree, live, shown in self._sql.all(query, listed(changes)):
            name, kind = tuple(votes[:2]), tuple(votes[2:])
            lost_name = lost_type = False
            for sign, row, is_live, linked in changes[number]:
                uses += sign
                if linked.role != IGNORED:
                    degree += sign * (row > 0)
                    live += sign * (row > 0 and is_live)
                    shown += sign * is_live
                if sign < 0:
                    lost_name, lost_type = lost_name or linked[3:5] == name, lost_type or linked[5:] == kind
                else:
                    lost_name, lost_type = lost_name and linked[3:5] > name, lost_type and linked[5:] > kind
                    name, kind = min(name, linked[3:5]), min(kind, linked[5:])
            if not uses:
                orphans.append((number,))
                continue
            name = self._recount(number, "name", name) if lost_name else name
            kind = self._recount(number, "type", kind) if lost_type else kind
            settled.append((*name, *kind, uses, degree, live, shown, number))
        self._sql.run_many("DELETE FROM entities WHERE number = ?", orphans)
        self._sql.run_many(f"UPDATE entities SET ({_SETTLED}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE number = ?", settled)

    def _recount(self, entity: int, column: str, winner: tuple[Any, ...]) -> tuple[Any, ...]:
        """The best vote, now that a mention which cast the winning one has gone. Usually another cast it too."""
        votes = f"SELECT {column}_rank, {column} FROM mentions WHERE entity = ?"
        same = self._sql.one(f"{votes} AND {column}_rank = ? AND {column} = ? LIMIT 1", entity, *winner)
        return same or self._sql.all(f"{votes} ORDER BY 1, 2 LIMIT 1", entity)[0]


def entity_id(namespace: str, key: str) -> str:
    return hashlib.blake2b(f"{namespace}\n{key}".encode(), digest_size=8).hexdigest()
