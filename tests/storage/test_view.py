"""The files and the branch that memories name in `meta`."""

import json

import pytest

from hmsync.storage.database import Database
from hmsync.storage.migrations import MIGRATIONS, migrate

CASES = [
    ({"files": ["a.py", "b/é.py", "a.py"], "branch": "main"}, ["a.py", "b/é.py"], "main"),
    ({"files": "a.py", "branch": ["main"]}, [], None),
    ({"files": {"0": "a.py"}, "branch": {"name": "main"}}, [], None),
    ({"files": [1, None, ["x"], "", "y" * 1025, "a.py"], "branch": 7}, ["a.py"], None),
    ({"other": {"files": ["a.py"]}, "branch": "b" * 1025}, [], None),
    ({"files": [f"{n:04}" for n in range(1200)]}, [f"{n:04}" for n in range(1000)], None),
]


def named(db):
    with db.read() as sql:
        files = [path for (path,) in sql.execute("SELECT path FROM memory_files ORDER BY path")]
        return files, sql.execute("SELECT max(branch) FROM memories").get


def migrated(meta):
    db = Database(None, b"")
    migrate(db, MIGRATIONS[:1])
    with db.write() as sql:
        sql.execute(
            "INSERT INTO memories (row, space, id, namespace, user, kind, layer, importance,"
            " pinned, author, at, created_at, updated_at, in_conflict)"
            " VALUES (1, 1, 'a', '', '', 'note', 2, 0.5, 0, '', 0, 0, 0, 0);"
            "INSERT INTO contents VALUES (1, 'title', 'text', ?, '[[], [], [], []]')",
            (meta,),
        )
    migrate(db)
    return db


@pytest.mark.parametrize(("meta", "files", "branch"), CASES)
def test_only_paths_and_names_count_when_written_and_when_migrated(store, meta, files, branch):
    store.add("Fixed the parser", meta=meta)
    assert named(store._device.core.db) == (files, branch)
    assert named(migrated(json.dumps(meta))) == (files, branch)


def test_meta_that_sqlite_cannot_parse_does_not_stop_a_migration():
    hidden_by_a_repeated_key = '{"a": ' + "[" * 1100 + "]" * 1100 + ', "a": 1}'
    assert named(migrated(hidden_by_a_repeated_key)) == ([], None)


def test_files_and_branch_follow_edits_a_rebuild_and_a_purge(store):
    core = store._device.core
    memory = store.add("Fixed the parser", meta={"files": ["a.py", "b.py"], "branch": "main"})
    store.edit(memory.id, meta={"files": ["b.py", "c.py"], "branch": "fix"})
    store.edit(memory.id, text="Fixed the lexer")
    assert named(core.db) == (["b.py", "c.py"], "fix")
    core.ledger.rebuild_view()
    assert named(core.db) == (["b.py", "c.py"], "fix")
    store.edit(memory.id, meta={})
    assert named(core.db) == ([], None)
    store.edit(memory.id, meta={"files": ["d.py"]})
    store.purge([memory.id])
    assert named(core.db) == ([], None)
