"""The record's format in PostgreSQL. Its numbers are those of the SQLite file's formats; a released step never changes.

All is in the schema `clew`. Text is compared byte by byte, as in SQLite, so that both give the same order.
"""

import re
import uuid

from clew.model.errors import StorageFailure
from clew.store import upkeep
from clew.store.postgres.transactions import OnConnection, Postgres, lock_key
from clew.store.sql import Sql
from clew.store.tables import Tables

V2 = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE documents (
    number BIGSERIAL PRIMARY KEY,
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    title TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    format TEXT,
    dated_at BIGINT,
    dated_by TEXT,
    author TEXT,
    status TEXT,
    successor TEXT,
    metadata TEXT NOT NULL DEFAULT '{{}}',
    origin TEXT NOT NULL DEFAULT 'null',
    replaced_by TEXT NOT NULL DEFAULT '[]',
    replaces TEXT NOT NULL DEFAULT '[]',
    UNIQUE (namespace, project, path)
);

CREATE TABLE memories (
    row BIGSERIAL PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    ref TEXT,
    type TEXT NOT NULL,
    kind TEXT NOT NULL,
    project TEXT,
    session TEXT,
    source TEXT,
    author TEXT,
    thread TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    superseded_by TEXT,
    superseded_at BIGINT,
    pinned SMALLINT NOT NULL DEFAULT 0,
    disputed SMALLINT NOT NULL DEFAULT 0,
    archived SMALLINT NOT NULL DEFAULT 0,
    captured SMALLINT NOT NULL DEFAULT 0,
    shared_from TEXT,
    document BIGINT REFERENCES documents,
    position BIGINT,
    extracted_from TEXT,
    extracted_by TEXT,
    first_line BIGINT,
    last_line BIGINT,
    fingerprint BYTEA NOT NULL,
    tags TEXT NOT NULL DEFAULT '[]',
    files TEXT NOT NULL DEFAULT '[]',
    headings TEXT NOT NULL DEFAULT '[]',
    links TEXT NOT NULL DEFAULT '[]',
    dispute_reason TEXT,
    title TEXT,
    text TEXT NOT NULL,
    why TEXT,
    impact TEXT,
    details TEXT,
    metadata TEXT NOT NULL DEFAULT '{{}}',
    saved_by TEXT,
    own_marks TEXT NOT NULL DEFAULT '[]',
    undated SMALLINT NOT NULL DEFAULT 0,
    code TEXT,
    outdated TEXT,
    shared_at BIGINT
);
CREATE UNIQUE INDEX memories_ref ON memories (namespace, ref);
CREATE INDEX memories_fingerprint ON memories (fingerprint);
CREATE INDEX memories_document ON memories (document, position) WHERE document IS NOT NULL;
CREATE INDEX memories_shared_from ON memories (shared_from) WHERE shared_from IS NOT NULL;
CREATE INDEX memories_extracted_from ON memories (extracted_from) WHERE extracted_from IS NOT NULL;
CREATE INDEX memories_due ON memories (superseded_at) WHERE superseded_by IS NULL AND superseded_at IS NOT NULL;
CREATE INDEX memories_superseded ON memories (superseded_at) WHERE superseded_by IS NOT NULL;

CREATE TABLE supersessions (successor TEXT NOT NULL, predecessor TEXT NOT NULL, PRIMARY KEY (successor, predecessor));
CREATE INDEX supersessions_predecessor ON supersessions (predecessor);

CREATE TABLE versions (
    row BIGINT NOT NULL REFERENCES memories ON DELETE CASCADE,
    replaced_at BIGINT NOT NULL,
    change TEXT NOT NULL,
    fields TEXT NOT NULL,
    changed_by TEXT,
    rowid BIGSERIAL PRIMARY KEY
);
CREATE INDEX versions_row ON versions (row);

CREATE TABLE corrections (
    number BIGSERIAL PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    action TEXT NOT NULL,
    name TEXT NOT NULL,
    other TEXT,
    verb TEXT,
    type TEXT,
    memory TEXT REFERENCES memories (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL
);
CREATE INDEX corrections_named ON corrections (namespace, action, name);
CREATE INDEX corrections_memory ON corrections (memory) WHERE memory IS NOT NULL;

CREATE TABLE decisions (
    earlier TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    later TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    namespace TEXT NOT NULL,
    decision TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    why TEXT,
    decided_at BIGINT NOT NULL,
    PRIMARY KEY (earlier, later)
);
CREATE INDEX decisions_later ON decisions (later);

CREATE TABLE passage_marks (
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,
    digest TEXT NOT NULL,
    marks TEXT NOT NULL,
    PRIMARY KEY (namespace, project, digest)
);

CREATE TABLE repositories (
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,
    folder TEXT NOT NULL,
    host TEXT NOT NULL,
    root TEXT NOT NULL,
    head TEXT,
    branch TEXT,
    synced_at BIGINT NOT NULL,
    finished SMALLINT NOT NULL,
    reaches TEXT NOT NULL,
    PRIMARY KEY (namespace, project, folder)
);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    read TEXT NOT NULL,
    write TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);

CREATE TABLE jobs (
    number BIGSERIAL PRIMARY KEY,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    namespace TEXT NOT NULL,
    payload TEXT NOT NULL,
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    outcome TEXT,
    UNIQUE (kind, key)
);
CREATE INDEX jobs_due ON jobs (due_at) WHERE state IN ('waiting', 'running');

CREATE TABLE embeddings (
    model TEXT NOT NULL,
    digest BYTEA NOT NULL,
    vector BYTEA NOT NULL,
    PRIMARY KEY (digest, model)
);

-- `stamp` tells an entry from the one that has its number after the database was restored to an earlier state.
CREATE TABLE changes (
    seq BIGSERIAL PRIMARY KEY,
    topic TEXT NOT NULL,
    row BIGINT NOT NULL,
    stamp BIGINT NOT NULL DEFAULT extract(epoch FROM clock_timestamp()) * 1000000
);
CREATE INDEX changes_topic ON changes (topic, seq);

-- A number is drawn before its transaction commits. With this lock, held from the draw to the commit, the numbers
-- are in the order of the commits, and a reader who has seen one has seen all before it.
CREATE FUNCTION take_turn() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock({lock_key("log")}); RETURN NULL; END';
CREATE TRIGGER in_commit_order BEFORE INSERT ON changes FOR EACH STATEMENT EXECUTE FUNCTION take_turn();

CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    cursor BIGINT NOT NULL,
    wiped BIGINT NOT NULL,
    seen_at timestamptz NOT NULL
);

CREATE TABLE sessions (
    digest TEXT PRIMARY KEY,
    purpose TEXT NOT NULL,
    token TEXT NOT NULL,
    namespace TEXT,
    csrf TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE activity (
    tick BIGINT PRIMARY KEY,
    "user" TEXT NOT NULL,
    client TEXT NOT NULL,
    operation TEXT NOT NULL,
    namespaces TEXT NOT NULL,
    query TEXT,
    took_ms DOUBLE PRECISION NOT NULL,
    results TEXT NOT NULL,
    strength TEXT,
    error TEXT,
    change TEXT
);

-- As SQLite has it.
CREATE FUNCTION json_each(list text) RETURNS TABLE (value text) LANGUAGE sql IMMUTABLE
    AS 'SELECT json_array_elements_text(CAST(list AS json))';
"""

V3 = """
CREATE TABLE removals (
    namespace TEXT NOT NULL,
    digest TEXT NOT NULL,
    removed_at BIGINT NOT NULL,
    PRIMARY KEY (namespace, digest)
);

CREATE TABLE histories (
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,
    signs TEXT NOT NULL,
    remote TEXT,
    head TEXT,
    branch TEXT,
    committed_at BIGINT NOT NULL,
    PRIMARY KEY (namespace, project)
);

CREATE TABLE releases (
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,
    tag TEXT NOT NULL,
    hash TEXT,  -- of its commit; NULL once the tag is deleted
    committed_at BIGINT NOT NULL,
    elsewhere BIGINT NOT NULL,
    follows TEXT NOT NULL,
    clones TEXT NOT NULL,
    earlier TEXT NOT NULL,
    PRIMARY KEY (namespace, project, tag)
);

-- Rows whose vectors no write waits for.
CREATE TABLE unembedded (
    row BIGINT PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    namespace TEXT NOT NULL,
    project TEXT NOT NULL
);

ALTER TABLE memories ADD COLUMN stamps TEXT;  -- on an imported row, how recent each field's value is
ALTER TABLE memories ADD COLUMN above TEXT;  -- on a chunk of code, the lines before it that no chunk holds
ALTER TABLE memories ADD COLUMN below TEXT;  -- on a file's last, those after it
ALTER TABLE memories ADD COLUMN trails TEXT NOT NULL DEFAULT '[]';  -- on a note, what became of the code that it names
CREATE INDEX memories_trails ON memories (namespace) WHERE trails != '[]';
CREATE INDEX memories_created ON memories (captured, created_at);
CREATE INDEX memories_episodes ON memories (substr(text, 1, 200)) WHERE captured = 1;

-- A plain word and the definition of that name were one entity, and now are two. Where one was corrected, a merge
-- keeps them together. The definition follows the word if that was ignored or merged away.
INSERT INTO corrections (id, namespace, action, name, other, created_at)
WITH words AS (
    SELECT namespace, word, max(gone) AS gone, max(created_at) AS created_at FROM (
        SELECT *, name AS word, CAST(action IN ('ignore', 'merge') AS INT) AS gone FROM corrections
        UNION ALL SELECT *, other, CAST(action = 'alias' AS INT) FROM corrections
    ) AS named
    WHERE memory IS NULL AND action NOT IN ('declare', 'split')
    AND word !~ '[_.]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}'
    GROUP BY namespace, word
), places AS (
    SELECT words.*, min(path) || ':' || word AS place FROM words
    JOIN memories ON memories.namespace = words.namespace AND code IS NOT NULL AND position IS NOT NULL
    JOIN documents ON documents.number = document AND path LIKE '%.%'
    WHERE strpos(substring(memories.metadata FROM '"symbols": [[][^]]*'), '"' || word || '"') > 0
    GROUP BY words.namespace, word, gone, words.created_at HAVING count(DISTINCT document) = 1
)
SELECT md5(random()::varchar), namespace, 'merge',
    CASE gone WHEN 1 THEN place ELSE word END, CASE gone WHEN 1 THEN word ELSE place END, created_at
FROM places ORDER BY namespace, word;
"""

STEPS = {2: V2, 3: V3}
FORMAT = max(STEPS)


def prepare(postgres: Postgres) -> str:
    """Make or upgrade the tables. Of replicas that start together, the first does it. Returns the store's id."""
    if not _is_current(postgres):
        with postgres.transaction(None) as sql:
            upgrade(sql)
    return str(Tables(postgres, postgres).meta.get("store_id"))


def upgrade(sql: OnConnection) -> None:
    """For a transaction that holds the whole store."""
    if _is_current(sql):
        return
    version, db = stored_format(sql), Tables(sql, sql)
    if not sql.value("SELECT 1 FROM pg_namespace WHERE nspname = 'clew'"):
        sql.script("CREATE SCHEMA clew")
    for number, step in STEPS.items():
        if number > version:
            sql.script(re.sub(r"\bTEXT\b", 'text COLLATE "C"', step))
            db.meta.set("format", number)
            db.record_changes.log("format", [number])
    db.meta.set("store_id", db.meta.get("store_id", uuid.uuid4().hex))
    if db.meta.get("passages") != upkeep.VERSION:
        upkeep.build_passages(db)
        db.meta.set("passages", upkeep.VERSION)


def stored_format(sql: Sql) -> int:
    """0 for an empty database. Raises if a later Clew or another program wrote it."""
    query = """SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = 'clew' AND relkind = 'r'"""
    if not (tables := sql.column(query)):
        return 0
    version = int(Tables(sql, sql).meta.get("format", 0)) if {"meta", "memories"} <= set(tables) else 0
    if not version:
        raise StorageFailure("The schema `clew` in this database is not Clew's, and was left untouched. Use another.")
    if version > FORMAT:
        raise StorageFailure(
            f"The store in PostgreSQL has format {version}, and this Clew reads up to {FORMAT}. "
            "Upgrade Clew; the store was left untouched."
        )
    return version


def _is_current(sql: Sql) -> bool:
    return stored_format(sql) == FORMAT and Tables(sql, sql).meta.get("passages") == upkeep.VERSION
