-- A column named `space` is a row of `spaces`, and one named `entry` a row of `sync_entries`.

CREATE TABLE sync_spaces (
    space INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    seed BLOB NOT NULL,                  -- of this device's keys in the space
    untidy INTEGER NOT NULL DEFAULT 1    -- something came that may call for an answer
) STRICT;

CREATE TABLE sync_records (
    sequence INTEGER PRIMARY KEY,        -- parents first
    space INTEGER NOT NULL,
    id BLOB NOT NULL,
    body BLOB NOT NULL,
    signature BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX sync_records_by_id ON sync_records (id);
CREATE INDEX sync_records_by_space ON sync_records (space);

CREATE TABLE sync_keys (
    space INTEGER NOT NULL,
    id BLOB NOT NULL,
    key BLOB NOT NULL,
    PRIMARY KEY (space, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE sync_invites (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL,
    id BLOB NOT NULL,                    -- the invite's public key
    box BLOB NOT NULL
) STRICT;

CREATE TABLE sync_entries (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL,
    id BLOB NOT NULL UNIQUE,
    author BLOB NOT NULL,
    person TEXT NOT NULL,                -- '' if the author's enrolment is void
    role TEXT,                           -- what it was written as; NULL while it is held
    whole INTEGER NOT NULL DEFAULT 0,    -- all its ancestors are here
    erases INTEGER NOT NULL,
    reviewed INTEGER NOT NULL DEFAULT 0,
    signature BLOB NOT NULL,
    body BLOB NOT NULL
) STRICT;
CREATE INDEX sync_entries_by_author ON sync_entries (space, author);
CREATE INDEX sync_entries_held ON sync_entries (space) WHERE role IS NULL;

-- A chunk is 'open'; or waits for a key ('locked') or an upgrade ('newer'); or is 'broken'; or
-- 'erased'; or 'lost': erased under a purge now void. One that this device never had is 'absent',
-- or has no row once relays have been told to erase it.
CREATE TABLE sync_chunks (
    entry INTEGER NOT NULL,
    position INTEGER NOT NULL,
    state TEXT NOT NULL,
    memory TEXT,
    creates INTEGER NOT NULL DEFAULT 0,
    piece_of BLOB,
    copy_of BLOB,                        -- an entry's id, then the index of its chunk
    body BLOB NOT NULL                   -- still encrypted; empty once erased
) STRICT;
CREATE UNIQUE INDEX sync_chunks_by_place ON sync_chunks (entry, position);
-- Ids are random, so each commit of a download rewrites this index. A prefix makes it a third.
CREATE INDEX sync_chunks_by_memory ON sync_chunks (substr(memory, 1, 8));
CREATE INDEX sync_chunks_not_open ON sync_chunks (state) WHERE state != 'open';
CREATE INDEX sync_chunks_pieces ON sync_chunks (piece_of) WHERE piece_of IS NOT NULL;
CREATE INDEX sync_chunks_copies ON sync_chunks (copy_of) WHERE copy_of IS NOT NULL;

CREATE TABLE sync_sources (
    source TEXT NOT NULL,
    entry INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (source, entry, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX sync_sources_by_chunk ON sync_sources (entry, position);

-- Whole entries that no whole entry of the same author names. Nobody's names a tip.
CREATE TABLE sync_heads (
    space INTEGER NOT NULL,
    id BLOB NOT NULL,
    author BLOB NOT NULL,
    tip INTEGER NOT NULL,
    PRIMARY KEY (space, id)
) STRICT, WITHOUT ROWID;

-- Entries that wait for a parent to arrive, or to become whole.
CREATE TABLE sync_gaps (
    space INTEGER NOT NULL,
    parent BLOB NOT NULL,
    child BLOB NOT NULL,
    PRIMARY KEY (space, parent, child)
) STRICT, WITHOUT ROWID;
CREATE INDEX sync_gaps_by_child ON sync_gaps (child);

-- Entries that a removal or demotion accepts, if they are by `author`; an empty one is anyone.
CREATE TABLE sync_accepted (
    space INTEGER NOT NULL,
    id BLOB NOT NULL,
    cut BLOB NOT NULL,
    author BLOB NOT NULL,
    PRIMARY KEY (space, id, cut, author)
) STRICT, WITHOUT ROWID;

-- Chunks that some entry tells relays to erase, rightly or not.
CREATE TABLE sync_named (
    space INTEGER NOT NULL,
    id BLOB NOT NULL,
    position INTEGER NOT NULL,
    entry INTEGER NOT NULL,              -- the one that names it
    PRIMARY KEY (space, id, position, entry)
) STRICT, WITHOUT ROWID;

CREATE TABLE sync_purges (
    space INTEGER NOT NULL,
    memory TEXT NOT NULL,
    entry INTEGER NOT NULL,
    PRIMARY KEY (space, memory, entry)
) STRICT, WITHOUT ROWID;
CREATE INDEX sync_purges_by_entry ON sync_purges (entry);

-- Purged memories whose chunks are kept for a grace period.
CREATE TABLE sync_grace (
    space INTEGER NOT NULL,
    memory TEXT NOT NULL,
    since INTEGER,                       -- seconds; NULL until a relay has told the time
    over INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (space, memory)
) STRICT, WITHOUT ROWID;

CREATE TABLE sync_notes (
    space INTEGER NOT NULL,
    topic TEXT NOT NULL,
    name TEXT NOT NULL,
    entry INTEGER NOT NULL,
    depth INTEGER NOT NULL,              -- of the roster that the entry's author knew
    version INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (space, topic, name, entry)
) STRICT, WITHOUT ROWID;

CREATE TABLE sync_announcements (
    space INTEGER NOT NULL,
    entry INTEGER NOT NULL,
    position INTEGER NOT NULL,
    at INTEGER NOT NULL,                 -- seconds
    expires INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (entry, position)
) STRICT;

-- One space on one relay.
CREATE TABLE sync_links (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL,
    url TEXT NOT NULL,
    retiring INTEGER NOT NULL DEFAULT 0, -- removed here, and kept until it has been told so
    state BLOB NOT NULL,                 -- links.LinkState
    UNIQUE (space, url)
) STRICT;

-- What a relay is not known to hold. Sent in the order of `kind`, which is a links.Kind.
CREATE TABLE sync_unsent (
    link INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (link, kind, sequence)
) STRICT, WITHOUT ROWID;

-- What a relay served that failed a check. `id` is only what the relay called it.
CREATE TABLE sync_set_aside (
    link INTEGER NOT NULL,
    id BLOB NOT NULL,
    reason TEXT NOT NULL,
    size INTEGER NOT NULL,
    asked INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (link, id)
) STRICT, WITHOUT ROWID;

-- Rows of `memories` that were sealed before their vectors were ready.
CREATE TABLE sync_unvectored (row INTEGER PRIMARY KEY) STRICT;
-- So that looking for those vectors does not pass over all that other devices sent.
CREATE INDEX vectors_computed_here ON vectors (mark) WHERE computed_here;
