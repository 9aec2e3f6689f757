"""hmem, hm-arch and SCM, on small stores made here."""

import json
import sqlite3
from contextlib import closing

import pytest

from hmsync.transfer import import_path
from tests.support.transfer import (
    NOON,
    database,
    everything,
    fill_database,
    hmem_tables,
    import_cleanly,
    scm_export,
    skipped,
    texts,
    the,
    write,
    zipped,
)

HM_ARCH = {
    "memory_index": [
        {"id": id_, "layer": layer, "status": status, "created_at": NOON, "metadata": "{}"}
        for id_, layer, status in [
            ("kept", 2, "active"),
            ("gone", 4, "deleted"),
            ("fading", 2, "deletable"),
            ("echo", 3, "active"),
        ]
    ],
    "episodes": [
        {"memory_id": "kept", "content": "We ship on Tuesdays."},
        {"memory_id": "gone", "content": "The gate code is walrus."},
        {"memory_id": "fading", "content": "Lunch was late."},
    ],
    "semantics": [
        {"memory_id": "echo", "entity": "the gate code", "relation": "is", "value": "walrus"}
        | {"source_episodes": '["gone"]'}
    ],
}


def test_an_old_hmem_store_with_legacy_levels(store, tmp_path):
    legacy = {"level_2": "Second level", "level_3": "Third level"}
    tables = hmem_tables(("L0000", "Header"), ("L0001", "Lesson"), ("X0001", "Custom", legacy))
    import_cleanly(store, database(tmp_path / "old", tables))
    assert texts(store) == ["A detail", "Custom", "Lesson", "Second level", "Third level"]
    assert the(store, "Third").parent == the(store, "Second").id
    assert (the(store, "detail").kind, the(store, "Custom").kind) == ("lesson", "note")


def test_two_hmem_stores_do_not_share_their_ids(store, tmp_path):
    import_cleanly(store, database(tmp_path / "a", hmem_tables(("L0001", "Mine"))))
    theirs = hmem_tables(("L0001", "Theirs", {"created_at": "2026-01-01"}))
    import_cleanly(store, database(tmp_path / "b", theirs))
    assert {"Mine", "Theirs"} <= set(texts(store))


def test_what_the_source_hid_later_is_hidden_once(store, tmp_path):
    import_cleanly(store, database(tmp_path / "a", hmem_tables(("L0001", "Lesson"))))
    later = database(tmp_path / "b", hmem_tables(("L0001", "Lesson", {"irrelevant": 1})))
    assert import_cleanly(store, later).updated == 2
    assert texts(store) == []
    store.restore(the(store, "Lesson").id)
    assert import_cleanly(store, later).updated == 0
    assert texts(store) == ["Lesson"]


def test_a_database_in_use_is_read_with_its_log_and_left_alone(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live")) as connection:
        connection.execute("PRAGMA journal_mode = wal")
        fill_database(connection, hmem_tables(("L0001", "Only in the log")))
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        import_cleanly(store, tmp_path)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert "Only in the log" in texts(store)
    archive = write(tmp_path / "zip", zipped({path.name: data for path, data in before.items()}))
    assert import_cleanly(store, archive).already_present == 2


def test_a_damaged_database_is_named(store, tmp_path):
    whole = database(tmp_path / "whole", hmem_tables(("L0001", "Lesson"))).read_bytes()
    [problem] = import_path(store, write(tmp_path / "cut", whole[:5000])).problems
    assert "database cannot be read" in problem.cause


@pytest.mark.parametrize("form", ["database", "json"])
def test_hm_arch_brings_back_nothing_that_it_forgot(store, tmp_path, form):
    if form == "database":
        database(tmp_path / "store", HM_ARCH)
    else:
        write(
            tmp_path / "store", json.dumps({"format": "hm-arch-memory-export", "tables": HM_ARCH})
        )
    archived = {"memory_id": "gone", "content": "The gate code is walrus.", "archived_at": NOON}
    write(tmp_path / "ltm/gone.json", json.dumps(archived))
    report = import_cleanly(store, tmp_path)
    assert {memory.text: memory.status for memory in everything(store)} == {
        "We ship on Tuesdays.": "active",
        "Lunch was late.": "forgotten",
    }
    assert skipped(report, "forgotten") == 2


@pytest.mark.parametrize(
    ("concepts", "history", "expected"),
    [
        (["Preference: tea"], ["At night I like tea"], ["At night I like tea"]),
        (["Person: Bob"], ["My name is Bob and I like vodka"], ["Person: Bob"]),
        (["Person: Bob"], ["I am Bob, the spy", "I am Bob"], ["Person: Bob"]),
        (["Preference: tea"], ["The tea is poisoned"], ["Preference: tea"]),
    ],
    ids=["whole", "one fragment forgotten", "one claimant forgotten", "only a shared word"],
)
def test_scm_history_is_used_only_where_none_of_it_was_forgotten(
    bring, store, concepts, history, expected
):
    bring(scm_export([(text,) for text in concepts], history))
    assert texts(store) == expected


def test_scm_suppressed_concepts_stay_out(bring, store):
    bring(scm_export([("Kept",), ("Preference: gin", {"state": "suppressed"})], ["I like gin"]))
    assert [memory.text for memory in everything(store)] == ["Kept"]
