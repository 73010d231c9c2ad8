"""The record's format. Step n takes a store from version n - 1 to n; a released step never changes."""

V1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE documents (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,  -- '' for none, since NULLs are never equal in a unique index
    path TEXT NOT NULL,
    title TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (namespace, project, path)
);

-- Memories and chunks. `row` is never reused, and is their key in every index. Times are UTC microseconds.
CREATE TABLE memories (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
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
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    superseded_by TEXT,
    superseded_at INTEGER,
    pinned INTEGER NOT NULL DEFAULT 0,
    disputed INTEGER NOT NULL DEFAULT 0,
    archived INTEGER NOT NULL DEFAULT 0,
    captured INTEGER NOT NULL DEFAULT 0,
    shared_from TEXT,  -- on a shared copy, the original's id
    document INTEGER REFERENCES documents,
    position INTEGER,  -- a chunk's place in its document
    extracted_from TEXT,  -- on a fact that a language model distilled, the chunk's id
    extracted_by TEXT,  -- on a chunk, the language model that has read it
    first_line INTEGER,
    last_line INTEGER,
    fingerprint BLOB NOT NULL,
    tags TEXT NOT NULL DEFAULT '[]',
    files TEXT NOT NULL DEFAULT '[]',
    headings TEXT NOT NULL DEFAULT '[]',
    links TEXT NOT NULL DEFAULT '[]',  -- the paths of the documents that a chunk links to
    dispute_reason TEXT,
    title TEXT,
    text TEXT NOT NULL,
    why TEXT,
    impact TEXT,
    details TEXT
);
CREATE UNIQUE INDEX memories_ref ON memories (namespace, ref);
CREATE INDEX memories_fingerprint ON memories (fingerprint);
CREATE INDEX memories_document ON memories (document, position) WHERE document IS NOT NULL;
CREATE INDEX memories_shared_from ON memories (shared_from) WHERE shared_from IS NOT NULL;
CREATE INDEX memories_extracted_from ON memories (extracted_from) WHERE extracted_from IS NOT NULL;

-- By id, so that a restored export may name a memory that comes later.
CREATE TABLE supersessions (
    successor TEXT NOT NULL,
    predecessor TEXT NOT NULL,
    PRIMARY KEY (successor, predecessor)
) WITHOUT ROWID;
CREATE INDEX supersessions_predecessor ON supersessions (predecessor);

CREATE TABLE versions (
    row INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
    replaced_at INTEGER NOT NULL,
    change TEXT NOT NULL,
    fields TEXT NOT NULL
);
CREATE INDEX versions_row ON versions (row);

-- What users decided about the graph, by name, so that it outlives any relinking.
CREATE TABLE corrections (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    action TEXT NOT NULL,
    name TEXT NOT NULL,
    other TEXT,
    verb TEXT,
    type TEXT,
    memory TEXT REFERENCES memories (id) ON DELETE CASCADE,  -- the memory that states it, if any
    created_at INTEGER NOT NULL
);
CREATE INDEX corrections_namespace ON corrections (namespace);
CREATE INDEX corrections_memory ON corrections (memory) WHERE memory IS NOT NULL;

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    read TEXT NOT NULL,
    write TEXT NOT NULL,
    created_at INTEGER NOT NULL
);

CREATE TABLE changes (seq INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, row INTEGER NOT NULL);
CREATE INDEX changes_topic ON changes (topic, seq);

CREATE TABLE embeddings (model TEXT NOT NULL, digest BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE (digest, model));
"""

V2 = """
CREATE TABLE decisions (
    earlier TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    later TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    namespace TEXT NOT NULL,
    decision TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    why TEXT,
    decided_at INTEGER NOT NULL,
    PRIMARY KEY (earlier, later)
);
CREATE INDEX decisions_later ON decisions (later);

CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    namespace TEXT NOT NULL,
    payload TEXT NOT NULL,
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    due_at INTEGER NOT NULL,  -- while it runs, when it may be claimed again
    outcome TEXT,
    UNIQUE (kind, key)
);
CREATE INDEX jobs_due ON jobs (due_at) WHERE state IN ('waiting', 'running');

-- Corrections reach the linker through the change log.
DROP TRIGGER IF EXISTS link_corrected;
DROP TRIGGER IF EXISTS link_uncorrected;
CREATE INDEX IF NOT EXISTS link_corrections ON corrections (namespace, action, name);

ALTER TABLE memories ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
ALTER TABLE memories ADD COLUMN saved_by TEXT;  -- the token's name, or owner
ALTER TABLE memories ADD COLUMN own_marks TEXT NOT NULL DEFAULT '[]';  -- on a shared copy, those that its readers set
UPDATE memories SET own_marks = '["disputed"]' WHERE disputed = 1 AND shared_from IN (
    SELECT id FROM memories WHERE disputed = 0);
UPDATE memories SET own_marks = CASE own_marks WHEN '[]' THEN '["archived"]' ELSE '["archived", "disputed"]' END
    WHERE archived = 1 AND shared_from IN (SELECT id FROM memories WHERE archived = 0);
CREATE INDEX memories_due ON memories (superseded_at) WHERE superseded_by IS NULL AND superseded_at IS NOT NULL;
CREATE INDEX memories_superseded ON memories (superseded_at) WHERE superseded_by IS NOT NULL;
ALTER TABLE versions ADD COLUMN changed_by TEXT;
ALTER TABLE tokens ADD COLUMN expires_at INTEGER;

ALTER TABLE memories ADD COLUMN undated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN code TEXT;
ALTER TABLE memories ADD COLUMN outdated TEXT;
UPDATE memories SET undated = 1 WHERE document IS NOT NULL;

ALTER TABLE documents ADD COLUMN format TEXT;
ALTER TABLE documents ADD COLUMN dated_at INTEGER;
ALTER TABLE documents ADD COLUMN dated_by TEXT;
ALTER TABLE documents ADD COLUMN author TEXT;
ALTER TABLE documents ADD COLUMN status TEXT;
ALTER TABLE documents ADD COLUMN successor TEXT;
ALTER TABLE documents ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
ALTER TABLE documents ADD COLUMN origin TEXT NOT NULL DEFAULT 'null';
ALTER TABLE documents ADD COLUMN replaced_by TEXT NOT NULL DEFAULT '[]';
ALTER TABLE documents ADD COLUMN replaces TEXT NOT NULL DEFAULT '[]';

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
    synced_at INTEGER NOT NULL,
    finished INTEGER NOT NULL,
    reaches TEXT NOT NULL,
    PRIMARY KEY (namespace, project, folder)
);

ALTER TABLE memories ADD COLUMN shared_at INTEGER;
"""

V3 = """
CREATE TABLE removals (
    namespace TEXT NOT NULL,
    digest TEXT NOT NULL,
    removed_at INTEGER NOT NULL,
    PRIMARY KEY (namespace, digest)
) WITHOUT ROWID;

CREATE TABLE histories (
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,
    signs TEXT NOT NULL,
    remote TEXT,
    head TEXT,
    branch TEXT,
    committed_at INTEGER NOT NULL,
    PRIMARY KEY (namespace, project)
);

CREATE TABLE releases (
    namespace TEXT NOT NULL,
    project TEXT NOT NULL,
    tag TEXT NOT NULL,
    hash TEXT,  -- of its commit; NULL once the tag is deleted
    committed_at INTEGER NOT NULL,
    elsewhere INTEGER NOT NULL,
    follows TEXT NOT NULL,
    clones TEXT NOT NULL,
    earlier TEXT NOT NULL,
    PRIMARY KEY (namespace, project, tag)
);

-- Rows whose vectors no write waits for.
CREATE TABLE unembedded (
    row INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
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
    AND NOT (word GLOB '*[_.]*' OR word GLOB '*[a-z0-9][A-Z]*' OR word GLOB '*[A-Z][A-Z][a-z][a-z]*')
    GROUP BY namespace, word
), places AS (
    SELECT words.*, min(path) || ':' || word AS place FROM words
    JOIN memories ON memories.namespace = words.namespace AND code IS NOT NULL AND position IS NOT NULL
    JOIN documents ON documents.number = document AND path LIKE '%.%'
    WHERE word IN (SELECT value FROM json_each(memories.metadata, '$.symbols'))
    GROUP BY words.namespace, word, gone, words.created_at HAVING count(DISTINCT document) = 1
)
SELECT lower(hex(randomblob(16))), namespace, 'merge',
    CASE gone WHEN 1 THEN place ELSE word END, CASE gone WHEN 1 THEN word ELSE place END, created_at
FROM places ORDER BY namespace, word;
"""

STEPS: tuple[str, ...] = (V1, V2, V3)
