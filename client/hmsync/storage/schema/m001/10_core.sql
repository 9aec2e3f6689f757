CREATE TABLE spaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    salt TEXT NOT NULL,            -- goes into keyed ids; the same on every device
    me TEXT NOT NULL DEFAULT '',   -- the person that this device writes as; '' until it connects
    read_only TEXT                 -- why this device may not write here, and what to do
) STRICT;
INSERT INTO spaces (id, name, salt) VALUES (1, 'personal', 'personal');

CREATE TABLE authors (
    space INTEGER NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (space, id)
) STRICT, WITHOUT ROWID;

-- Small facts about this device that never sync.
CREATE TABLE local_values (
    name TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- The truth. The tables after `tombstones` are a view of it.
CREATE TABLE edits (
    sequence INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    memory TEXT NOT NULL,
    id BLOB NOT NULL,
    author TEXT NOT NULL,
    waiting INTEGER NOT NULL,      -- written here, and not sealed into an entry yet
    body BLOB NOT NULL
) STRICT;
CREATE INDEX edits_by_memory ON edits (memory, space);
CREATE INDEX edits_waiting ON edits (space) WHERE waiting;

CREATE TABLE tombstones (
    space INTEGER NOT NULL,
    memory TEXT NOT NULL,
    waiting INTEGER NOT NULL,      -- purged here, and other devices have not been told yet
    PRIMARY KEY (memory, space)
) STRICT, WITHOUT ROWID;
CREATE INDEX tombstones_waiting ON tombstones (space) WHERE waiting;

-- Times are microseconds. Rows are never reused, so caches may hold on to them.
CREATE TABLE memories (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL,
    id TEXT NOT NULL,
    namespace TEXT NOT NULL,
    user TEXT NOT NULL,
    kind TEXT NOT NULL,
    layer INTEGER NOT NULL,        -- as written; the archive follows from fades_at
    importance REAL NOT NULL,
    pinned INTEGER NOT NULL,
    project TEXT,
    session TEXT,
    speaker TEXT,
    source TEXT,
    author TEXT NOT NULL,
    at INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    forgotten_at INTEGER,
    parent TEXT,                   -- NULL where a cycle is cut; may name a missing memory
    superseded_by TEXT,            -- likewise
    superseded_at INTEGER,
    valid_until INTEGER,
    ends_at INTEGER AS (iif(
        superseded_by IS NULL,
        valid_until,
        min(coalesce(superseded_at, at), coalesce(valid_until, superseded_at, at))
    )),
    stability REAL,                -- days; NULL does not fade
    used_at INTEGER,
    fades_at INTEGER,
    in_conflict INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX memories_by_id ON memories (id, space);
CREATE INDEX memories_by_time ON memories (namespace, user, at);
CREATE INDEX memories_by_project ON memories (project, at) WHERE project IS NOT NULL;
CREATE INDEX memories_by_session ON memories (session, at) WHERE session IS NOT NULL;
CREATE INDEX memories_by_parent ON memories (parent) WHERE parent IS NOT NULL;
CREATE INDEX memories_by_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL;

-- Apart from `memories`, so that filtering does not decrypt the texts.
CREATE TABLE contents (
    row INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    meta TEXT NOT NULL,
    lists TEXT NOT NULL            -- JSON: [tags, links, derived_from, conflict]
) STRICT;

CREATE TABLE members (
    name TEXT NOT NULL,            -- 'tags', 'links', 'derived_from' or 'distinct_from'
    value TEXT NOT NULL,
    row INTEGER NOT NULL,
    PRIMARY KEY (name, value, row)
) STRICT, WITHOUT ROWID;

-- `parent` and `superseded_by` as the edits have them, before cycles are cut.
CREATE TABLE pointers (
    space INTEGER NOT NULL,
    name TEXT NOT NULL,
    memory TEXT NOT NULL,
    target TEXT NOT NULL,
    edit BLOB NOT NULL,
    PRIMARY KEY (space, name, memory)
) STRICT, WITHOUT ROWID;
