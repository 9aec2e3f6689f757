-- Nothing here syncs. What devices must agree on is in the memories' own edits.

CREATE INDEX memories_by_fading ON memories (namespace, user, fades_at) WHERE fades_at IS NOT NULL;
CREATE INDEX memories_by_review ON memories (namespace, user, used_at + (fades_at - used_at) / 8)
    WHERE fades_at IS NOT NULL AND (layer != 2 OR importance >= 0.8);
CREATE INDEX memories_about_the_store ON memories (kind, namespace, user) WHERE layer = 6;

-- What sleep has read of each memory.
CREATE TABLE digests (
    row INTEGER PRIMARY KEY,
    stage INTEGER NOT NULL,        -- 0 not slept on, 1 after a light sleep, 2 after a deep one
    version INTEGER NOT NULL,      -- rises with each change, so that one made during sleep is seen
    terms TEXT,                    -- by which look-alikes are found
    topics TEXT                    -- in which patterns are found
) STRICT;
CREATE INDEX digests_unfinished ON digests (stage) WHERE stage < 2;

CREATE TABLE doubts (
    old INTEGER NOT NULL,
    new INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (new, old)
) STRICT, WITHOUT ROWID;
CREATE INDEX doubts_by_old ON doubts (old);

CREATE TABLE sleeps (
    namespace TEXT NOT NULL,
    user TEXT NOT NULL,
    slept_at INTEGER NOT NULL,
    deeply_at INTEGER,
    notices TEXT NOT NULL,         -- JSON
    PRIMARY KEY (namespace, user)
) STRICT, WITHOUT ROWID;

CREATE TABLE sleep_changes (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    row INTEGER NOT NULL,
    at INTEGER NOT NULL,
    action TEXT NOT NULL,
    other TEXT,
    reason TEXT NOT NULL,
    reversal BLOB NOT NULL,        -- the edits that undo it
    undone INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX sleep_changes_by_row ON sleep_changes (row);
CREATE INDEX sleep_changes_by_time ON sleep_changes (at);

CREATE TABLE recalls (
    row INTEGER PRIMARY KEY,
    shared INTEGER NOT NULL DEFAULT 0,    -- the sum of every device's batches
    unshared INTEGER NOT NULL DEFAULT 0,  -- gathered here since the last batch
    used_here_at INTEGER                  -- the last use in a space that this device cannot write
) STRICT;

-- Forgotten memories, and when this device learned that they were.
CREATE TABLE grace (
    row INTEGER PRIMARY KEY,
    noticed_at INTEGER NOT NULL,
    odometer INTEGER NOT NULL
) STRICT;

-- Layers 0 and 1.
CREATE TABLE short_term (
    touched INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,       -- the id that `key` will give it if it is promoted
    key TEXT NOT NULL,
    namespace TEXT NOT NULL,
    user TEXT NOT NULL,
    layer INTEGER NOT NULL,
    session TEXT,
    project TEXT,
    importance REAL NOT NULL,
    at INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    rehearsals INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX short_term_by_scope ON short_term (namespace, user, layer);
