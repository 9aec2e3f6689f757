-- The files and the branch that a memory's `meta` names. Applications and other devices may put
-- anything under those keys, so these two views say what counts, here and in storage/view.py.
CREATE VIEW files_in_meta AS
SELECT c.row, file.value AS path
FROM contents AS c, json_each(iif(json_valid(c.meta), c.meta, '{}'), '$.files') AS file
WHERE typeof(file.key) = 'integer' AND file.key < 1000
    AND file.type = 'text' AND octet_length(file.value) BETWEEN 1 AND 1024;

CREATE VIEW branch_in_meta AS
SELECT c.row, branch.value AS branch
FROM contents AS c, json_each(iif(json_valid(c.meta), c.meta, '{}'), '$.branch') AS branch
WHERE branch.key IS NULL
    AND branch.type = 'text' AND octet_length(branch.value) BETWEEN 1 AND 1024;

-- Which memories are about which files. A view of the edits, like `members`.
CREATE TABLE memory_files (
    path TEXT NOT NULL,            -- relative to the repository, with forward slashes
    row INTEGER NOT NULL,
    PRIMARY KEY (path, row)
) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO memory_files SELECT path, row FROM files_in_meta;

ALTER TABLE memories ADD COLUMN branch TEXT;
UPDATE memories SET branch = named.branch FROM branch_in_meta AS named WHERE named.row = memories.row;
CREATE INDEX memories_by_branch ON memories (branch, at) WHERE branch IS NOT NULL;
