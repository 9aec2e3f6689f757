-- What hooks remember of a host's session between events. It never syncs.
CREATE TABLE agent_sessions (
    id TEXT PRIMARY KEY,
    seen_at INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,   -- it holds a prompt, or exchanges that no checkpoint has seen
    state BLOB NOT NULL
) STRICT;
CREATE INDEX agent_sessions_unfinished ON agent_sessions (seen_at) WHERE unfinished;
