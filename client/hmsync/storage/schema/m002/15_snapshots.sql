-- For a memory with many edits, what they add up to so far. A cache: see storage/snapshots.py.
CREATE TABLE snapshots (
    space INTEGER NOT NULL,
    memory TEXT NOT NULL,
    sequence INTEGER NOT NULL,     -- of the last edit that it covers
    body BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX snapshots_by_memory ON snapshots (space, memory);

CREATE TRIGGER snapshots_lose_edit AFTER DELETE ON edits BEGIN
    DELETE FROM snapshots WHERE space = old.space AND memory = old.memory;
END;
CREATE TRIGGER snapshots_change_author AFTER UPDATE OF author ON edits BEGIN
    DELETE FROM snapshots WHERE space = old.space AND memory = old.memory;
END;
