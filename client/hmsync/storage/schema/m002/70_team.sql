-- Proposals that have reached this device. Their text stays in the chunk, and is erased with it.
CREATE TABLE sync_proposals (
    space INTEGER NOT NULL,
    id TEXT NOT NULL,
    entry INTEGER NOT NULL,
    position INTEGER NOT NULL,
    person TEXT NOT NULL,                -- who it says made it; it counts only if they signed it
    origin TEXT,                         -- the personal memory that it was made from
    target TEXT,                         -- the space's memory that it would change
    at INTEGER NOT NULL,
    PRIMARY KEY (space, id, entry)
) STRICT, WITHOUT ROWID;

CREATE TABLE sync_decisions (
    space INTEGER NOT NULL,
    proposal TEXT NOT NULL,
    entry INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    origin TEXT,
    memory TEXT,                         -- the one that accepting wrote
    PRIMARY KEY (space, proposal, entry, verdict)
) STRICT, WITHOUT ROWID;

-- Each time that review was switched on or off (`memory` is ''), or a memory locked or unlocked.
CREATE TABLE sync_restrictions (
    space INTEGER NOT NULL,
    memory TEXT NOT NULL,
    entry INTEGER NOT NULL,
    depth INTEGER NOT NULL,              -- of the roster that the entry's author knew
    is_on INTEGER NOT NULL,
    accepts BLOB NOT NULL,               -- for a lock: ids of edits and deciding entries, joined
    PRIMARY KEY (space, memory, entry, is_on)
) STRICT, WITHOUT ROWID;

-- The restrictions in force. A `memory` of '' is the whole space.
CREATE TABLE restrictions (
    space INTEGER NOT NULL,
    memory TEXT NOT NULL,
    binds INTEGER NOT NULL,              -- this device's person is no admin, so may only propose
    PRIMARY KEY (space, memory)
) STRICT, WITHOUT ROWID;
