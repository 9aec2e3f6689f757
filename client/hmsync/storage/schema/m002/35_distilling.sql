-- Sessions that wait for the language model, and what it has read of each. It holds no text.
CREATE TABLE distilled_sessions (
    session TEXT PRIMARY KEY,
    due_at INTEGER,                     -- NULL while it does not wait
    requests INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    distilled_at INTEGER,
    seen TEXT NOT NULL DEFAULT '{}'     -- JSON: the length of each exchange that was read, by id
) WITHOUT ROWID;
CREATE INDEX distilled_sessions_due ON distilled_sessions (due_at) WHERE due_at IS NOT NULL;
