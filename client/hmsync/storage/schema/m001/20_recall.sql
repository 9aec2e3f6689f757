-- Terms arrive analysed and apart by spaces, so the tokenizer only splits them.
CREATE VIRTUAL TABLE terms USING fts5 (
    body, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '+#@!'"
);
CREATE VIRTUAL TABLE term_instances USING fts5vocab (terms, instance);

-- What search keeps in memory about each memory.
CREATE TABLE documents (
    row INTEGER PRIMARY KEY,
    scope INTEGER NOT NULL,        -- a hash of user and namespace
    stamp INTEGER NOT NULL,        -- rises within a scope with each change, so caches can follow
    text_hash BLOB NOT NULL,       -- of all that its vector depends on
    model TEXT NOT NULL,           -- which model made its vector; '' while it has none
    simhash INTEGER NOT NULL,
    facts BLOB NOT NULL            -- see recall/index/documents.py
) STRICT;
CREATE INDEX documents_by_stamp ON documents (scope, stamp);
CREATE INDEX documents_by_model ON documents (model, scope);

CREATE TABLE vectors (
    mark INTEGER PRIMARY KEY AUTOINCREMENT,
    row INTEGER NOT NULL UNIQUE,
    computed_here INTEGER NOT NULL,
    vector BLOB NOT NULL           -- int8, one passage after another
) STRICT;
