"""The link tables in the record. They are derived: dropping them and linking again gives the same entities."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from clew.linking.mentions import IGNORED, Linked, Links
from clew.linking.names import entity_id
from clew.store.sql import IN_LIST, listed
from clew.store.tables import Tables

# A negative row is a correction's number: it teaches and names entities as a memory does.
TABLES = {
    "link_rows": "(row INTEGER PRIMARY KEY, namespace TEXT, lessons TEXT, touches TEXT)",
    "link_pending": "(row INTEGER PRIMARY KEY)",
    "link_words": "(mark INTEGER PRIMARY KEY)",
    "link_names": """(namespace TEXT, key TEXT, spelling TEXT, reach INTEGER, titled INTEGER, teachers INTEGER,
        PRIMARY KEY (namespace, key, spelling, reach, titled)) WITHOUT ROWID""",
    # Four counts of mentions: all; by memories; by live memories; by those or a correction. Only `uses` counts
    # ignored ones.
    "entities": """(number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, namespace TEXT, key TEXT,
        name_rank INTEGER, name TEXT, type_rank INTEGER, type TEXT, uses INTEGER, degree INTEGER, live INTEGER,
        shown INTEGER)""",
    "mentions": """(row INTEGER, entity INTEGER, live INTEGER, role INTEGER, position INTEGER, mention TEXT,
        name_rank INTEGER, name TEXT, type_rank INTEGER, type TEXT, PRIMARY KEY (row, entity)) WITHOUT ROWID""",
    "relations": """(row INTEGER, source INTEGER, verb TEXT, target INTEGER,
        PRIMARY KEY (row, source, verb, target)) WITHOUT ROWID""",
}
EXTRAS = (
    "CREATE INDEX entities_key ON entities (namespace, key)",
    "CREATE INDEX mentions_entity ON mentions (entity, role, row DESC, live)",
    "CREATE INDEX relations_source ON relations (source)",
    "CREATE INDEX relations_target ON relations (target)",
    "CREATE INDEX IF NOT EXISTS link_corrections ON corrections (namespace, action, name)",
    # Triggers, because a correction also goes by cascade when its memory or namespace is forgotten.
    """CREATE TRIGGER IF NOT EXISTS link_corrected AFTER INSERT ON corrections
        BEGIN INSERT OR IGNORE INTO link_pending VALUES (-new.number); END""",
    """CREATE TRIGGER IF NOT EXISTS link_uncorrected AFTER DELETE ON corrections
        BEGIN INSERT OR IGNORE INTO link_pending VALUES (-old.number); END""",
)
SETTLED = "name_rank, name, type_rank, type, uses, degree, live, shown"


def reset(db: Tables) -> None:
    """Empty tables, with every memory and correction waiting to be linked."""
    for table, columns in TABLES.items():
        db.execute(f"DROP TABLE IF EXISTS {table}")
        db.execute(f"CREATE TABLE {table} {columns}")
    for statement in EXTRAS:
        db.execute(statement)
    db.execute("INSERT INTO link_pending SELECT row FROM memories UNION ALL SELECT -number FROM corrections")


def rows_naming(db: Tables, namespace: str, keys: Iterable[str]) -> list[int]:
    query = f"SELECT DISTINCT row FROM entities JOIN mentions ON entity = number WHERE namespace = ? AND key {IN_LIST}"
    return [row for (row,) in db.execute(query, (namespace, listed(keys)))]


def write_links(db: Tables, namespace: str, links: dict[int, Links]) -> set[int]:
    """Replace these rows' mentions and relations, and settle their entities. Returns the rows whose links changed."""
    rows = listed(links)
    numbers = _numbers(db, namespace, {key for found in links.values() for key in found.mentions})
    mentions = {
        (row, numbers[key], found.live, *linked)
        for row, found in links.items()
        for key, linked in found.mentions.items()
    }
    relations = {
        (row, numbers[source], verb, numbers[target])
        for row, found in links.items()
        for source, verb, target in found.relations
    }
    old_mentions = set(map(tuple, db.execute(f"SELECT * FROM mentions WHERE row {IN_LIST}", (rows,))))
    old_relations = set(map(tuple, db.execute(f"SELECT * FROM relations WHERE row {IN_LIST}", (rows,))))
    gone, new = old_mentions - mentions, sorted(mentions - old_mentions)
    db.executemany("DELETE FROM mentions WHERE row = ? AND entity = ?", [mention[:2] for mention in gone])
    db.executemany("INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new)
    db.executemany("DELETE FROM relations WHERE (row, source, verb, target) = (?, ?, ?, ?)", old_relations - relations)
    db.executemany("INSERT INTO relations VALUES (?, ?, ?, ?)", relations - old_relations)
    _settle(db, gone, new)
    edges = {mention[:4] for mention in gone} ^ {mention[:4] for mention in new}
    return {changed[0] for changed in edges | (relations ^ old_relations)}


def _numbers(db: Tables, namespace: str, keys: set[str]) -> dict[str, int]:
    query = f"SELECT key, number FROM entities WHERE namespace = ? AND key {IN_LIST}"
    numbers = dict(db.execute(query, (namespace, listed(keys))))
    insert = "INSERT INTO entities VALUES (NULL, ?, ?, ?, 99, '', 99, '', 0, 0, 0, 0)"
    for key in sorted(keys - numbers.keys()):
        numbers[key] = db.execute(insert, (entity_id(namespace, key), namespace, key)).lastrowid
    return numbers


def _settle(db: Tables, gone: Iterable[tuple[Any, ...]], new: Iterable[tuple[Any, ...]]) -> None:
    """Update counts, names and types from the difference alone, so that a much-mentioned entity costs no more."""
    changes: dict[int, list[tuple[int, int, bool, Linked]]] = defaultdict(list)
    for sign, mentions in ((-1, gone), (1, new)):
        for row, entity, is_live, *fields in mentions:
            changes[entity].append((sign, row, is_live, Linked._make(fields)))
    query = f"SELECT number, {SETTLED} FROM entities WHERE number {IN_LIST}"
    settled, orphans = [], []
    for number, *votes, uses, degree, live, shown in db.execute(query, (listed(changes),)).fetchall():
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
        name = _recount(db, number, "name", name) if lost_name else name
        kind = _recount(db, number, "type", kind) if lost_type else kind
        settled.append((*name, *kind, uses, degree, live, shown, number))
    db.executemany("DELETE FROM entities WHERE number = ?", orphans)
    db.executemany(f"UPDATE entities SET ({SETTLED}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE number = ?", settled)


def _recount(db: Tables, entity: int, column: str, winner: tuple[Any, ...]) -> tuple[Any, ...]:
    """The best vote, now that a mention which cast the winning one has gone. Usually another cast it too."""
    votes = f"SELECT {column}_rank, {column} FROM mentions WHERE entity = ?"
    same = db.execute(f"{votes} AND {column}_rank = ? AND {column} = ? LIMIT 1", (entity, *winner)).fetchone()
    return tuple(same or db.execute(f"{votes} ORDER BY 1, 2 LIMIT 1", (entity,)).fetchone())
