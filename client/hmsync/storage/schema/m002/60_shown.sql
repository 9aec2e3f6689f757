-- What hooks have put before an agent. It never syncs.
CREATE TABLE shown (
    sequence INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    at INTEGER NOT NULL,
    moment TEXT NOT NULL,
    memory TEXT NOT NULL,
    origin TEXT,                   -- the session that the memory came from
    reason TEXT NOT NULL,
    text TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    in_context INTEGER NOT NULL    -- 0 once the session has been compacted or cleared
) STRICT;
CREATE INDEX shown_by_session ON shown (session);
CREATE INDEX shown_by_memory ON shown (memory);
CREATE INDEX shown_by_origin ON shown (origin) WHERE origin IS NOT NULL;

-- An entry may also quote its session's title, so a purge takes all of that session's entries.
CREATE TRIGGER shown_purged AFTER DELETE ON memories BEGIN
    DELETE FROM shown WHERE memory = old.id OR origin = old.session;
END;

-- Sessions whose model has lost their earlier turns, which may therefore be recalled into them.
CREATE TABLE compacted_sessions (
    session TEXT PRIMARY KEY,
    at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
