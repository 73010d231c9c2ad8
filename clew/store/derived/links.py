"""Entities, their mentions and their relations: as the linker writes them, and reading them.

A negative row is a correction's number: it teaches and names entities as a memory does.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.store.sql import IN_LIST, Table, Values, listed

TITLE, SUBJECT, MENTION, AUTHOR, RELEASE, FOLDER = range(6)
"""Roles: what an entity is to a memory, the strongest first. With the first two, the memory is about it.

The last three only say whose it is and where it lies.
"""
IGNORED = 9
"""The role of a mention that a correction hides. It is kept so that undoing the correction finds the memory."""

_TABLES = {
    # Four counts of mentions: all; by memories; by live memories; by those or a correction. Only `uses` counts
    # ignored ones.
    "entities": """(number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, namespace TEXT, key TEXT,
        name_rank INTEGER, name TEXT, type_rank INTEGER, type TEXT, uses INTEGER, degree INTEGER, live INTEGER,
        shown INTEGER, project TEXT, path TEXT)""",
    "mentions": """(row INTEGER, entity INTEGER, live INTEGER, role INTEGER, position INTEGER, mention TEXT,
        name_rank INTEGER, name TEXT, type_rank INTEGER, type TEXT, given INTEGER,
        PRIMARY KEY (row, entity)) WITHOUT ROWID""",
    # `ended_by` is the row of the first ending that is no older than the relation.
    "relations": """(row INTEGER, source INTEGER, verb TEXT, target INTEGER, stated_at INTEGER,
        ended_by INTEGER, PRIMARY KEY (row, source, verb, target)) WITHOUT ROWID""",
    "endings": """(row INTEGER, source INTEGER, verb TEXT, target INTEGER, stated_at INTEGER,
        PRIMARY KEY (row, source, verb, target)) WITHOUT ROWID""",
}
_INDEXES = (
    "entities_key ON entities (namespace, key)",
    "entities_path ON entities (namespace, project, path) WHERE path NOT NULL",
    "mentions_entity ON mentions (entity, role, row DESC, live)",
    "relations_source ON relations (source)",
    "relations_target ON relations (target)",
    "endings_relation ON endings (source, verb, target, stated_at)",
)
# A hand-over that was superseded still holds if someone else has the duty since, as after a second hand-over. For
# any other verb, it holds if the source has another target since. Otherwise it was taken back.
_TAKEN_UP = """SELECT 1 FROM relations AS n JOIN mentions AS m ON (m.row, m.entity) = (n.row, n.source) AND m.live
    WHERE n.verb = e.verb AND n.stated_at >= e.stated_at AND (
        e.verb IN ('owns', 'on call for') AND n.target = e.target AND n.source != e.source
        OR e.verb NOT IN ('owns', 'on call for') AND n.source = e.source AND n.target != e.target)"""
_ENDED_BY = f"""(SELECT row FROM endings AS e WHERE (e.source, e.verb, e.target) = (r.source, r.verb, r.target)
    AND e.stated_at >= r.stated_at
    AND ((SELECT live FROM mentions WHERE (row, entity) = (e.row, e.source)) OR EXISTS ({_TAKEN_UP}))
    ORDER BY e.stated_at, e.row LIMIT 1)"""
_END = f"UPDATE relations AS r SET ended_by = {_ENDED_BY} WHERE ended_by IS NOT {_ENDED_BY}"
_SETTLED = "name_rank, name, type_rank, type, uses, degree, live, shown"
_LAST_CHARACTER = chr(0x10FFFF)
_EDGES = f"SELECT row, entity, role, live * (1 + given) FROM mentions WHERE role != {IGNORED}"
_STATED = "relations r JOIN mentions m ON (m.row, m.entity) = (r.row, source) AND m.live AND ended_by IS NULL"
_BESIDE = f"""mentions own JOIN mentions beside USING (row)
    WHERE own.entity = ?1 AND own.live AND beside.entity != ?1 AND max(own.role, beside.role) <= {AUTHOR}
    AND NOT (own.given AND beside.given)"""
_IN_WORDS = f"role <= {MENTION} AND row > 0 AND mentions.live AND NOT given"
# Only people and things in a repository are linked by more than words: as a chunk's author, or a commit's file.
_NAMED = f"""iif(path IS NULL AND type != 'person', live,
    (SELECT count(*) FROM mentions WHERE entity = number AND {_IN_WORDS}))"""
_WORD = "substr(key, 1, instr(key || ' ', ' ') - 1)"


class Thing(NamedTuple):
    """A definition, a file, a folder or a tag. Its entity's key is its name's key, a space, and these as JSON."""

    type: str
    """`identifier`, `file`, `directory` or `release`."""
    project: str
    path: str
    name: str

    @classmethod
    def of(cls, key: str) -> "Thing | None":
        word, _, rest = key.partition(" ")
        return cls.parse(key) if rest and "~" not in word else None

    @classmethod
    def parse(cls, key: str) -> "Thing":
        return cls._make(json.loads(key.partition(" ")[2]))


class Linked(NamedTuple):
    """One memory's mention of one entity, with its votes on the entity's name and type. The lowest rank wins."""

    role: int
    position: int
    mention: str
    name_rank: int
    name: str
    type_rank: int
    type: str
    given: bool = False
    """By a commit's or a source file's structure. Two such are not `mentioned with` each other."""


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
        self._recreate(_TABLES, _INDEXES)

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
        sql.run_many("INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new)
        related = self._replace_relations(links, numbers, {mention[1] for mention in (*gone, *new)})
        self._settle(gone, new)
        edges = {(*it[:4], it[-1]) for it in gone} ^ {(*it[:4], it[-1]) for it in new}
        return {changed[0] for changed in edges} | related

    def _replace_relations(self, links: dict[int, Links], numbers: dict[str, int], touched: set[int]) -> set[int]:
        """Returns the rows whose relations changed, ended or came back. The mentions of `touched` changed."""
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
                self._sql.run_many(f"INSERT INTO {table} ({columns}) VALUES (?, ?, ?, ?, ?)", sorted(stated - old))
        rows = {row for row, *_ in changed["relations"]}
        if not (changed["endings"] or self._sql.one("SELECT 1 FROM endings LIMIT 1")):
            return rows
        if rows:
            self._sql.run(f"{_END} AND row {IN_LIST}", listed(rows))
        entities = listed(touched.union(*(relation[1:4:2] for relation in changed["relations"])))
        query = f"SELECT source, verb, target FROM endings WHERE source {IN_LIST} OR target {IN_LIST}"
        for ending in {*(ending[1:4] for ending in changed["endings"]), *self._sql.all(query, entities, entities)}:
            rows.update(self._sql.column(f"{_END} AND (source, verb, target) = (?, ?, ?) RETURNING row", *ending))
        return rows

    def _numbers(self, namespace: str, keys: set[str]) -> dict[str, int]:
        query = f"SELECT key, number FROM entities WHERE namespace = ? AND key {IN_LIST}"
        numbers: dict[str, int] = dict(self._sql.all(query, namespace, listed(keys)))
        if new := sorted(keys - numbers.keys()):
            insert = "INSERT INTO entities VALUES (NULL, ?, ?, ?, 99, '', 99, '', 0, 0, 0, 0, ?, ?)"
            places = {key: thing[1:3] if (thing := Thing.of(key)) else (None, None) for key in new}
            self._sql.run_many(insert, [(entity_id(namespace, key), namespace, key, *places[key]) for key in new])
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
                    lost_name, lost_type = lost_name or linked[3:5] == name, lost_type or linked[5:7] == kind
                else:
                    lost_name, lost_type = lost_name and linked[3:5] > name, lost_type and linked[5:7] > kind
                    name, kind = min(name, linked[3:5]), min(kind, linked[5:7])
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


class EntityRecord(NamedTuple):
    number: int
    """Its key in the graph. A reindex numbers the entities afresh."""
    id: str
    namespace: str
    key: str
    name: str
    type: str
    degree: int
    """How many memories name it."""
    live: int
    """How many of those are neither archived nor superseded."""
    shown: int
    """Those, and the corrections that name it. Without any, users do not see it."""

    @property
    def word(self) -> str:
        """The key of its name alone."""
        return self.key.partition(" ")[0]

    @property
    def thing(self) -> Thing | None:
        return Thing.of(self.key)


class MentionRecord(NamedTuple):
    row: int
    role: int
    written: str
    entity: EntityRecord


class RelationRecord(NamedTuple):
    row: int
    source: int
    verb: str
    target: int


class Neighbour(NamedTuple):
    """Another entity, and the rows that join one to it."""

    entity: int
    rows: list[int]
    verb: str | None = None
    direction: Literal["out", "in", "both"] = "both"
    certain: bool = True


MentionEdge = tuple[int, int, int, int]
"""A memory's row, an entity's number, the role, and 0 unless the memory is live: then GIVEN or 1."""
GIVEN = 2

_COLUMNS = ", ".join(f"entities.{name}" for name in EntityRecord._fields)


class EntityTable(Table):
    def by_key(self, namespace: str, key: str) -> EntityRecord | None:
        """Whether or not it is shown."""
        return next(iter(self._select("namespace = ? AND key = ?", namespace, key)), None)

    def by_keys(self, namespace: str, keys: Iterable[str]) -> dict[str, EntityRecord]:
        """Whether or not they are shown."""
        return {it.key: it for it in self._select(f"namespace = ? AND key {IN_LIST}", namespace, listed(keys))}

    def within(self, namespace: str, project: str, path: str, definitions: bool = True) -> list[EntityRecord]:
        """A file and its definitions, or a folder and all in it."""
        inside = _within(path) + ("" if definitions else " AND type != 'identifier'")
        return self._select(f"namespace = ?1 AND project = ?2 AND {inside} AND shown", namespace, project, path)

    def keys_of_things(self, namespace: str) -> list[str]:
        return self._sql.column("SELECT key FROM entities WHERE namespace = ? AND path NOT NULL", namespace)

    def by_id(self, id: str) -> EntityRecord | None:
        return next(iter(self._select("id = ? AND shown", id)), None)

    def by_numbers(self, numbers: Iterable[int]) -> dict[int, EntityRecord]:
        return {entity.number: entity for entity in self._select(f"number {IN_LIST} AND shown", listed(numbers))}

    def of_namespaces(self, namespaces: Iterable[str]) -> dict[int, EntityRecord]:
        found = self._select(f"namespace {IN_LIST} AND shown ORDER BY namespace, key", listed(namespaces))
        return {entity.number: entity for entity in found}

    def starting(self, namespace: str, prefix: str, also_keys: Iterable[str]) -> list[int]:
        query = f"""SELECT number FROM entities WHERE namespace = ? AND key >= ? AND key < ?
            UNION SELECT number FROM entities WHERE namespace = ? AND key {IN_LIST}"""
        return self._sql.column(query, namespace, prefix, prefix + _LAST_CHARACTER, namespace, listed(also_keys))

    def page(
        self, namespaces: Iterable[str], among: list[int] | None, kind: str | None, first: list[int], page: range
    ) -> dict[EntityRecord, int]:
        """Those of `first`, then those that most memories name in their own words; each with how many do."""
        condition, values = _chosen(namespaces, among)
        if kind:
            condition, values = f"{condition} AND type = ?", [*values, kind]
        query = f"""SELECT {_COLUMNS}, {_NAMED} AS named FROM entities WHERE {condition}
            ORDER BY number {IN_LIST} DESC, named DESC, live DESC, key, namespace LIMIT ? OFFSET ?"""
        found = self._sql.all(query, *values, listed(first), len(page), page.start)
        return {EntityRecord._make(entity): named for *entity, named in found}

    def type_counts(self, namespaces: Iterable[str], among: list[int] | None) -> dict[str, int]:
        """The commonest type first."""
        condition, values = _chosen(namespaces, among)
        query = f"SELECT type, count(*) FROM entities WHERE {condition} GROUP BY type ORDER BY 2 DESC, 1"
        return dict(self._sql.all(query, *values))

    def resembling(self, namespaces: Iterable[str], key: str) -> list[EntityRecord]:
        """Those whose key holds this one or may be a slip for it, the most mentioned first."""
        # A slip seldom changes both ends of a name, so only names that share one are compared.
        # Cutting the word out of a key is slow, so the inner conditions first rule out most keys as they are.
        near = f"""number IN (SELECT number FROM
            (SELECT number, {_WORD} AS word FROM entities WHERE namespace IN (SELECT value FROM json_each(?1))
                AND (unicode(key) = unicode(?2) OR instr(key, substr(?2, -2))))
            WHERE length(?2) > 2 AND instr(word, ?2) OR abs(length(word) - length(?2)) < 4
            AND (substr(word, 1, 2) = substr(?2, 1, 2) OR substr(word, -2) = substr(?2, -2)
                OR substr(word, 1, 1) || substr(word, -1) = substr(?2, 1, 1) || substr(?2, -1)))
            AND shown ORDER BY live DESC, key LIMIT 5000"""
        return self._select(near, listed(namespaces), key)

    def highest_number(self) -> int:
        return self._sql.value("SELECT max(number) FROM entities") or 0

    def _select(self, condition: str, *values: object) -> list[EntityRecord]:
        found = self._sql.all(f"SELECT {_COLUMNS} FROM entities WHERE {condition}", *values)
        return list(map(EntityRecord._make, found))


def _within(path: str) -> str:
    return "path >= ?3 AND path < ?3 || '0' AND (path = ?3 OR path > ?3 || '/')" if path else "path > ?3"


def _chosen(namespaces: Iterable[str], among: list[int] | None) -> tuple[str, list[str]]:
    if among is None:
        return f"namespace {IN_LIST} AND shown", [listed(namespaces)]
    return f"number {IN_LIST} AND shown", [listed(among)]


class MentionTable(Table):
    """Without the mentions that a correction hides."""

    def in_rows(self, rows: Iterable[int]) -> list[MentionRecord]:
        """In the order of the text."""
        query = f"""SELECT row, role, mention, {_COLUMNS} FROM mentions JOIN entities ON number = entity
            WHERE row {IN_LIST} AND role != {IGNORED} ORDER BY row, position"""
        found = self._sql.all(query, listed(rows))
        return [MentionRecord(row, role, written, EntityRecord._make(entity)) for row, role, written, *entity in found]

    def rows_of(self, entity: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Its memories' rows and its role in each. The strongest role comes first, then the latest row."""
        query = f"""SELECT group_concat(row * {IGNORED} + role) FROM mentions
            WHERE entity = ? AND role != {IGNORED} AND row > 0"""
        rows, roles = np.divmod(np.fromstring(self._sql.value(query, entity) or "", np.int64, sep=","), IGNORED)
        order = np.lexsort((-rows, roles))
        return rows[order], roles[order]

    def naming(self, entities: Iterable[int]) -> list[tuple[int, int, str]]:
        """The row, the entity and the name as written, wherever a live memory's own words name one of these."""
        query = f"SELECT row, entity, mention FROM mentions WHERE entity {IN_LIST} AND {_IN_WORDS}"
        return self._sql.all(query, listed(entities))

    def naming_within(self, namespace: str, project: str, folder: str) -> list[tuple[int, str, str]]:
        """The row, and the path and name of what its own words name, for a folder and all in it."""
        query = f"""SELECT row, path, entities.name FROM entities CROSS JOIN mentions ON entity = number
            WHERE namespace = ?1 AND project = ?2 AND {_within(folder)} AND {_IN_WORDS}"""
        return self._sql.all(query, namespace, project, folder)

    def live_roles(self, entity: int) -> dict[int, int]:
        """Its role in each live memory, by row."""
        return dict(self._sql.all("SELECT row, role FROM mentions WHERE entity = ? AND live AND row > 0", entity))

    def spellings(self, entity: int) -> list[str]:
        return self._sql.column("SELECT DISTINCT mention FROM mentions WHERE entity = ? AND live", entity)

    def live_of(self, entities: Iterable[int]) -> Iterator[tuple[int, int, int, bool]]:
        """The row, role, entity and `given` of each that may be mentioned with others, the most central first."""
        query = f"""SELECT row, role, entity, given FROM mentions WHERE entity {IN_LIST} AND live AND role <= {AUTHOR}
            ORDER BY role, position"""
        return self._sql.each(query, listed(entities))

    def neighbours(self, entity: int, page: range) -> list[Neighbour]:
        """The entities that share most live memories with it."""
        query = f"""SELECT beside.entity, json_group_array(row) FROM {_BESIDE} AND row > 0
            GROUP BY 1 ORDER BY count(*) DESC, max(row) DESC, min(beside.name), 1 LIMIT ?2 OFFSET ?3"""
        found = self._sql.all(query, entity, len(page), page.start)
        return [Neighbour(other, json.loads(rows)) for other, rows in found]

    def beside(self, entity: int, declared: bool) -> list[int]:
        """All that it is mentioned with. With `declared`, also those that only a correction names beside it."""
        return self._sql.column(f"SELECT DISTINCT beside.entity FROM {_BESIDE} AND (row > 0 OR ?2)", entity, declared)

    def edges(self, rows: Iterable[int] | None = None) -> Iterator[MentionEdge]:
        """Those of these rows, or all."""
        return self._sql.each(_EDGES) if rows is None else self._sql.each(f"{_EDGES} AND row {IN_LIST}", listed(rows))

    def row_range(self) -> tuple[int, int]:
        """The lowest and the highest row. It always takes in 0."""
        [(lowest, highest)] = self._sql.all("SELECT (SELECT min(row) FROM mentions), (SELECT max(row) FROM mentions)")
        return min(lowest or 0, 0), max(highest or 0, 0)

    def count(self) -> int:
        return int(self._sql.value("SELECT count(*) FROM mentions"))


class RelationTable(Table):
    """The typed relations that live memories and corrections state."""

    def stated(self, rows: Iterable[int] | None = None) -> Iterator[RelationRecord]:
        """By these rows, or by any."""
        clause, values = ("", ()) if rows is None else (f"WHERE r.row {IN_LIST}", (listed(rows),))
        found = self._sql.each(f"SELECT r.row, source, verb, target FROM {_STATED} {clause}", *values)
        return map(RelationRecord._make, found)

    def verbs(self) -> dict[str, bool]:
        """Each verb, and whether a correction declares a relation with it."""
        return {verb: row < 0 for verb, row in self._sql.all("SELECT verb, min(row) FROM relations GROUP BY verb")}

    def starting_at(self, entities: Iterable[int]) -> list[RelationRecord]:
        query = f"SELECT r.row, source, verb, target FROM {_STATED} WHERE source {IN_LIST}"
        return list(map(RelationRecord._make, self._sql.all(query, listed(entities))))

    def touching(self, entities: list[int]) -> list[tuple[int, int, str, int, int, int]]:
        """Those that start or end at these, each with the roles of its source and of its target."""
        query = f"""SELECT r.row, source, verb, target, m.role,
            (SELECT role FROM mentions WHERE (row, entity) = (r.row, target)) FROM {_STATED}
            WHERE source {IN_LIST} OR target {IN_LIST}"""
        return self._sql.all(query, *[listed(entities)] * 2)

    def neighbours(self, entity: int) -> list[Neighbour]:
        """One for each verb and direction, the most often stated first."""
        query = f"""SELECT iif(source = ?1, target, source) AS other, json_group_array(r.row), verb,
            iif(source = ?1, 'out', 'in') AS direction FROM {_STATED} JOIN entities ON number = other
            WHERE source = ?1 OR target = ?1
            GROUP BY verb, direction, other ORDER BY count(*) DESC, verb, direction, key"""
        return [Neighbour(other, json.loads(rows), *how) for other, rows, *how in self._sql.all(query, entity)]

    def contained(self, entities: Iterable[int]) -> set[int]:
        """Those that a folder contains. A file that only commits name is in none."""
        query = f"SELECT DISTINCT target FROM {_STATED} WHERE target {IN_LIST} AND verb = 'contains'"
        return set(self._sql.column(query, listed(entities)))

    def owners(self, entities: Iterable[int]) -> list[tuple[int, int]]:
        """Each of these that has an owner, with that owner."""
        query = f"SELECT DISTINCT target, source FROM {_STATED} WHERE target {IN_LIST} AND verb = 'owns'"
        return self._sql.all(query, listed(entities))
