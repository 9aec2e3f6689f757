-- What this device has found in a folder that serves as a relay. It never syncs, and is only an
-- index: whatever disagrees with the folder is read again.
CREATE TABLE sync_folder_files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    link INTEGER NOT NULL,
    path TEXT NOT NULL,                  -- within the folder
    version TEXT NOT NULL,                 -- its size and times when it was last read
    state TEXT NOT NULL,                 -- folder_index.FileState
    size INTEGER NOT NULL,
    writer BLOB,
    written INTEGER,
    UNIQUE (link, path)
) STRICT;

-- The items of the whole packs. In the order of `sequence` they are the folder's two logs.
CREATE TABLE sync_folder_items (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    link INTEGER NOT NULL,
    file INTEGER NOT NULL,
    number INTEGER NOT NULL,             -- its index in the pack
    kind TEXT NOT NULL,                  -- packs.ItemKind
    id BLOB NOT NULL,
    absent TEXT NOT NULL                 -- a JSON array: the indexes of the chunks that it lacks
) STRICT;
CREATE INDEX sync_folder_items_by_log ON sync_folder_items (link, kind);
CREATE INDEX sync_folder_items_by_file ON sync_folder_items (file);
CREATE INDEX sync_folder_items_by_id ON sync_folder_items (id);

CREATE TRIGGER sync_folder_dropped AFTER DELETE ON sync_links BEGIN
    DELETE FROM sync_folder_files WHERE link = old.id;
    DELETE FROM sync_folder_items WHERE link = old.id;
END;
