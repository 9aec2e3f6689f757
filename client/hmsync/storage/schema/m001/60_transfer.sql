-- The memory that this device last imported from each heading of each file. It never syncs.
CREATE TABLE import_places (
    place BLOB PRIMARY KEY,        -- a hash of the space, user, path and headings
    memory TEXT NOT NULL,
    run BLOB NOT NULL              -- names the import that wrote the row
) STRICT, WITHOUT ROWID;
