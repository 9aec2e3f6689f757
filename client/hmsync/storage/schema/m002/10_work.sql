-- Which memories are about which files, from `meta.files`. A view of the edits, like `members`.
CREATE TABLE memory_files (
    path TEXT NOT NULL,            -- relative to the repository, with forward slashes
    row INTEGER NOT NULL,
    PRIMARY KEY (path, row)
) STRICT, WITHOUT ROWID;
