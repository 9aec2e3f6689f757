-- Uses count on this device at once (`used_here_at`, `shown_here_at`), and are shared later.
ALTER TABLE recalls ADD COLUMN shown_here_at INTEGER;  -- the last showing that is not shared yet
ALTER TABLE recalls ADD COLUMN share_at INTEGER;       -- when other devices need to know
ALTER TABLE recalls ADD COLUMN days_used INTEGER NOT NULL DEFAULT 0;
ALTER TABLE recalls ADD COLUMN last_day_used INTEGER;  -- in days since 1970
CREATE INDEX recalls_to_share ON recalls (share_at) WHERE share_at IS NOT NULL;

-- An item that hooks captured has the id of its exchange, and a role in the session's working set.
ALTER TABLE short_term ADD COLUMN source TEXT;
ALTER TABLE short_term ADD COLUMN role TEXT;

-- Sleep reads sessions again with the classifier, and with them what 0.1.0 extracted.
UPDATE digests SET stage = 0 WHERE row IN (
    SELECT row FROM members WHERE name = 'derived_from'
    UNION SELECT row FROM memories WHERE kind = 'exchange' AND session IS NOT NULL
);
