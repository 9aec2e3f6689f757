import json
import os
from datetime import UTC, datetime

import pytest

from hmsync import HmsyncError
from hmsync.transfer import export, export_lines, import_path, limits
from tests.support.transfer import (
    TOKEN,
    as_lines,
    everything,
    import_cleanly,
    skipped,
    texts,
    the,
    write,
)

ODD_TEXT = f"  NUL \0, CRLF \r\n, \u2028 and \x85, 😀 缓存, {TOKEN}\n"


@pytest.fixture
def lived_in(open_store, clock):
    store = open_store("lived-in", clock)
    root = store.add("Root", kind="project", project="shop", tags=["b", "a"], pinned=True)
    meta = {"five": 5, "float": 5.0, "big": 2**70, "deep": [{"x": None}]}
    child = store.add(ODD_TEXT, parent=root.id, meta=meta, title="Odd", links=[root.id])
    old = store.add("MySQL", at=datetime(2020, 1, 1, 0, 0, 0, 7, UTC), speaker="ada", session="s")
    store.add("Postgres", replaces=old.id, importance=1, key="database")
    store.add("A pattern", kind="pattern", derived_from=[child.id])
    store.edit(root.id, text="Root, revised", tags=["c"])
    store.forget(store.add("Forgotten").id)
    store.forget(store.add("Purged secret").id, purge=True)
    store.for_user("ada", namespace="app").add("Ada's own")
    return store


def move(source, target, tmp_path, **options):
    export(source, tmp_path / "export")
    return import_cleanly(target, tmp_path / "export", **options)


def exported(store, **options):
    return [json.loads(line) for line in export_lines(store, **options)]


def test_an_export_imports_back_with_nothing_lost(lived_in, open_store, clock, tmp_path):
    copy = open_store("copy", clock)
    assert move(lived_in, copy, tmp_path).added == 7
    assert everything(copy) == everything(lived_in)
    assert exported(copy) == exported(lived_in)
    assert [version.text for version in copy.history(the(copy, "Root").id)] == [
        "Root",
        "Root, revised",
    ]
    assert texts(copy.for_user("ada", namespace="app")) == ["Ada's own"]
    assert copy.add("Postgres", key="database").id == the(lived_in, "Postgres").id
    content = (tmp_path / "export").read_text(encoding="utf-8")
    assert len(content.splitlines()) == 7 and "Purged secret" not in content
    for store in (copy, lived_in):
        assert move(lived_in, store, tmp_path).already_present == 7


def test_a_history_longer_than_other_files_lines_imports_back(open_store, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ITEM_BYTES_MAX", 100_000)
    store, copy = open_store("store"), open_store("copy")
    versions = [f"Version {number} " + "of a long text " * 5_000 for number in range(3)]
    id = store.add(versions[0]).id
    for text in versions[1:]:
        store.edit(id, text=text)
    assert move(store, copy, tmp_path).files == {"hmsync": 1}
    assert [version.text for version in copy.history(id)] == versions


def test_exports_merge_as_sync_does_and_carry_conflicts(open_store, tmp_path):
    first, second, third = map(open_store, ("first", "second", "third"))
    memory = first.add("Port 80")
    move(first, second, tmp_path)
    first.edit(memory.id, text="Port 81")
    second.edit(memory.id, text="Port 82")
    assert move(first, second, tmp_path, dry_run=True).updated == 1
    assert second.get(memory.id).conflict == []
    move(first, second, tmp_path)
    move(second, third, tmp_path)
    assert sorted(third.get(memory.id).conflict) == ["Port 81", "Port 82"]


def test_an_old_export_brings_back_nothing_that_was_removed_since(lived_in, tmp_path):
    export(lived_in, tmp_path / "old")
    lived_in.forget(the(lived_in, "Postgres").id)
    lived_in.forget(the(lived_in, "NUL").id, purge=True)
    assert skipped(import_cleanly(lived_in, tmp_path / "old"), "purged") == 2
    assert texts(lived_in) == ["Root, revised"]
    assert import_cleanly(lived_in, tmp_path / "old", include_purged=True).added == 2
    assert the(lived_in, "A pattern").derived_from == [the(lived_in, "NUL").id]


def test_changes_made_in_the_file_count(lived_in, store, tmp_path):
    [line] = exported(lived_in, project="shop")
    path = write(tmp_path / "x", as_lines([line | {"text": "By hand", "tags": ["d"]}]))
    assert [import_cleanly(store, path, project="new").added for _ in range(2)] == [1, 0]
    [memory] = store.list()
    assert (memory.text, memory.tags, memory.project) == ("By hand", ["d"], "new")


def test_one_user_is_exported_and_imported_without_touching_another(store, tmp_path):
    ada, bob = store.for_user("ada"), store.for_user("bob")
    ada.edit(ada.add("Child", parent=ada.add("Root").id).id, text="Child, revised")
    store.add("The owner's")
    before = everything(ada)
    assert move(ada, bob, tmp_path).added == 2
    assert (everything(ada), texts(bob), store.count()) == (before, texts(ada), 1)
    assert the(bob, "Child").parent == the(bob, "Root").id != the(ada, "Root").id
    assert the(bob, "Child").conflict == []
    claimed = write(tmp_path / "x", as_lines(line | {"user": "bob"} for line in exported(ada)))
    assert import_path(store, claimed).failed == 2
    assert import_path(bob, claimed).already_present == 2
    assert move(ada, ada, tmp_path).already_present == 2
    assert everything(ada) == before


def test_an_end_users_file_reaches_no_one_else(store, open_store, tmp_path):
    elsewhere = open_store("elsewhere").for_user("ada")
    elsewhere.add("Planted", key="profile")
    [line] = exported(elsewhere)
    [edit] = line["edits"]
    unowned = edit | {"supersedes": ["00"], "fields": {"text": "Planted"}}
    lines = [line | {"user": "bob"}, line | {"id": "0" * 32, "edits": [unowned]}]
    report = import_path(store.for_user("bob"), write(tmp_path / "x", as_lines(lines)))
    assert (report.added, report.failed) == (1, 1)
    store.for_user("ada").add("Private", key="profile")
    assert (texts(store.for_user("bob")), texts(store)) == (["Planted"], [])


def test_spaces_are_kept_by_name_and_a_missing_one_is_reported(open_store, tmp_path):
    first, second, third = map(open_store, ("first", "second", "third"))
    for store in (first, second):
        store._device.core.spaces.create("team", "salt")
    first.add("Ours", space="team")
    first.add("Mine")
    assert [line["text"] for line in exported(first, space="team")] == ["Ours"]
    move(first, second, tmp_path)
    assert (the(second, "Ours").space, the(second, "Mine").space) == ("team", "personal")
    assert "no space 'team'" in move(first, third, tmp_path).warnings[0].cause


@pytest.mark.parametrize(
    "damage",
    [
        {"format": "hmsync-export-2"},
        {"id": "short"},
        {"edits": []},
        {"edits": [{"id": "a", "nonce": "zz"}]},
        {"edits": [{"id": "a", "nonce": "", "time": 2**70, "fields": {"text": "x"}}]},
        {"edits": [{"id": "a", "nonce": "", "time": 1, "supersedes": ["a"]}]},
        {"text": ""},
        {"tags": 5},
    ],
    ids=str,
)
def test_a_damaged_line_is_named(store, open_store, tmp_path, damage):
    store.add("Note")
    [line] = exported(store)
    report = import_path(open_store("b"), write(tmp_path / "x", as_lines([line | damage, line])))
    assert (report.added, [problem.line for problem in report.problems]) == (1, [1])


def test_an_export_is_one_snapshot_that_does_not_block_writes(store):
    store.add_many({"text": f"Note {number}"} for number in range(150))
    lines = export_lines(store)
    next(lines)
    assert store.get(store.add("Later").id).text == "Later"
    assert sum(1 for _ in lines) == 149


@pytest.mark.parametrize("options", [{"project": "shpo"}, {"space": "x"}, {"format": "csv"}])
def test_a_mistake_leaves_an_earlier_export_alone(lived_in, tmp_path, options):
    path = write(tmp_path / "export", "earlier")
    with pytest.raises(HmsyncError):
        export(lived_in, path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_where_an_export_may_be_written(store, tmp_path):
    for path in (tmp_path, tmp_path / "missing/export", store.home / "memory.db"):
        with pytest.raises(HmsyncError):
            export(store, path)
    export(store, tmp_path / "export")
    assert os.name == "nt" or (tmp_path / "export").stat().st_mode & 0o777 == 0o600


def test_markdown_shows_trees_and_keeps_text_as_text(store, tmp_path):
    at = datetime(2026, 3, 14, 12, tzinfo=UTC)
    root = store.add("Deploys", project="shop", tags=["ops"], at=at)
    child = store.add("# Not a heading\n```\n<script>", parent=root.id, title="<b>", at=at)
    store.forget(store.add("Forgotten").id)
    assert export(store, tmp_path / "memory.md").memories == 2
    assert (tmp_path / "memory.md").read_text(encoding="utf-8") == (
        "# personal / shop\n\n"
        f"## Deploys\n\n*note · 2026-03-14 12:00 UTC · tags: ops · {root.short_id}*\n\n"
        f"### \\<b\\>\n\n*note · 2026-03-14 12:00 UTC · {child.short_id}*\n\n"
        "````\n# Not a heading\n```\n<script>\n````\n\n"
    )
