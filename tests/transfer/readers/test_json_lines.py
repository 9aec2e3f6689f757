import json
from datetime import datetime

import pytest

from tests.support.transfer import NOON, as_lines, skipped, texts, the


def test_the_arguments_of_add_are_fields_and_the_rest_is_meta(bring, store):
    line = {"text": "Use tabs", "kind": "rule", "importance": 0, "pinned": True, "tags": ["style"]}
    bring(as_lines([line | {"project": "shop", "at": NOON, "ticket": 5, "meta": {"a": [1.5]}}]))
    memory = the(store, "tabs")
    assert (memory.kind, memory.importance, memory.pinned) == ("rule", 0, True)
    assert (memory.tags, memory.project) == (["style"], "shop")
    assert (memory.at, memory.meta) == (datetime.fromisoformat(NOON), {"ticket": 5, "a": [1.5]})


def test_other_programs_names_are_understood(bring, store):
    line = {"Content": "Hi", "role": "user", "created_at": NOON, "tags": "a, #b", "kind": "Idea"}
    bring(json.dumps([line], indent=2))
    memory = the(store, "Hi")
    assert (memory.speaker, sorted(memory.tags)) == ("user", ["a", "b"])
    assert (memory.kind, memory.meta) == ("note", {"kind": "idea"})


def test_lines_name_each_other_in_any_order(bring, store):
    lines = [
        {"id": 1, "text": "Child", "parent": 3},
        {"id": 2, "text": "Postgres", "replaces": "old"},
        {"id": 3, "text": "Root"},
        {"key": "old", "text": "MySQL"},
        {"text": "Gone", "status": "deleted"},
    ]
    report = bring(as_lines(lines))
    assert (report.added, skipped(report, "forgotten")) == (4, 1)
    assert texts(store) == ["Child", "Postgres", "Root"]
    assert the(store, "Child").parent == the(store, "Root").id
    assert the(store, "MySQL").superseded_by == the(store, "Postgres").id


@pytest.mark.parametrize(
    "mark", [{"status": " Deleted"}, {"deleted": 1}, {"Forgotten": "yes"}, {"deleted_at": NOON}]
)
def test_any_mark_of_deletion_keeps_a_line_out(bring, store, mark):
    kept = {"text": "Kept", "deleted": "False", "is_deleted": 0, "deleted_at": None}
    assert skipped(bring(as_lines([{"text": "Gone"} | mark, kept])), "forgotten") == 1
    assert texts(store) == ["Kept"]


def test_a_data_frames_blanks_and_whole_numbers_read_as_they_were_meant(bring, store):
    blank = float("nan")
    lines = [{"id": 1, "text": "Root", "parent": blank, "at": blank}]
    report = bring(as_lines([*lines, {"id": 2.0, "text": "Child", "parent": 1.0}]))
    assert (report.problems, the(store, "Child").parent) == ([], the(store, "Root").id)
    assert bring(as_lines([{"id": 2, "text": "Child"}])).already_present == 1


def test_a_key_is_the_key_of_add(bring, store):
    store.add("Once", key="k")
    assert bring(as_lines([{"text": "Once", "key": "k"}])).already_present == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a",}', "not JSON"),
        ('{"title": "a"}', "no text"),
        ("[1]", "Expected `object`"),
        ('{"text": "a", "importance": 7}', "importance"),
        ('{"text": "a", "importance": Infinity}', "importance"),
        ('{"text": "a", "tags": {"x": 1}}', "tags"),
        ('{"text": "a", "at": "soon"}', "'soon' is not a whole date"),
        ('{"text": "a", "at": "0001-01-01"}', "out of range"),
        ('{"text": "a", "at": "01/02/2026"}', "--dates dmy"),
        ('{"text": "a", "parent": 9}', "no readable line"),
        ('{"text": "a", "x": ' + "[" * 80 + "]" * 80 + "}", "nest"),
        ("[" * 100_000, "nests"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_and_its_neighbours_arrive(bring, store, line, cause):
    report = bring(f'{{"text": "before"}}\n\n{line}\n{{"text": "after"}}\n')
    [problem] = report.problems
    assert problem.line == 3
    assert cause in problem.cause
    assert texts(store) == ["after", "before"]
