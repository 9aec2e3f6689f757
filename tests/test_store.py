from datetime import UTC, datetime, timedelta

import pytest

from hmsync import HmsyncError, InvalidInput, NotAllowed, NotFound, Store
from hmsync.model.limits import TEXT_BYTES_MAX

MARCH = datetime(2026, 3, 1, tzinfo=UTC)


def texts(memories):
    return [memory.text for memory in memories]


def test_a_memory_comes_back_whole_after_reopening():
    given = {
        "kind": "decision",
        "title": "Database",
        "importance": 0.0,
        "pinned": True,
        "tags": ["z", "a"],
        "project": "shop",
        "session": "s1",
        "speaker": "Ana",
        "source": "codex",
        "at": MARCH,
        "meta": {"five": 5, "big": 2**64, "half": 0.5, "nul": "\0", "list": [None, True]},
    }
    with Store() as store:
        added = store.add("  Postgres\0 für 注文 🐘\r\n", **given)
    with Store() as store:
        memory = store.get(added.short_id)
    assert memory == added
    assert memory.text == "  Postgres\0 für 注文 🐘\r\n"
    assert {name: getattr(memory, name) for name in given} == given
    assert type(memory.meta["five"]) is int
    assert (memory.layer, memory.status, memory.space) == (3, "active", "personal")


def test_the_largest_text_fits(store):
    text = "word " * (TEXT_BYTES_MAX // 5)
    assert store.get(store.add(text).id).text == text


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"text": ""}, "empty"),
        ({"text": " \n"}, "empty"),
        ({"text": None}, "text"),
        ({"text": b"bytes"}, "text"),
        ({"text": "a" * (TEXT_BYTES_MAX + 1)}, "at most"),
        ({"text": "a\ud800"}, "surrogate"),
        ({"title": "two\nlines"}, "title"),
        ({"tags": ["\udfff"]}, "tags"),
        ({"tags": "one"}, "tags"),
        ({"key": "\ud800"}, "key"),
        ({"kind": "recipe"}, "settings.toml"),
        ({"kind": ""}, "kind"),
        ({"importance": float("nan")}, "importance"),
        ({"importance": 2**64}, "importance"),
        ({"at": datetime(2026, 1, 1)}, "timezone"),  # noqa: DTZ001
        ({"at": datetime.max.replace(tzinfo=UTC)}, "range"),
        ({"meta": {"a": float("inf")}}, "meta"),
        ({"meta": {"a": {1: 2}}}, "meta"),
        ({"meta": {"a": ["\ud800"]}}, "meta"),
        ({"meta": {"a": object()}}, "meta"),
        ({"parent": "abcd"}, "no memory"),
        ({"replaces": "%"}, "not a memory's id"),
        ({"space": "work"}, "no space"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(store, arguments, named):
    with pytest.raises(HmsyncError, match=named):
        store.add(**{"text": "fine", **arguments})
    assert store.list(status="any") == []


def test_custom_kinds_come_from_settings(open_store):
    first = open_store()
    (first.home / "settings.toml").write_bytes(b'\xef\xbb\xbfkinds = ["recipe"]\r\n')
    assert open_store().add("Two eggs", kind="recipe").layer == 3


def test_a_misspelt_setting_is_named(store):
    (store.home / "settings.toml").write_text("knids = []")
    with pytest.raises(InvalidInput, match=r"settings\.toml.*knids"):
        Store()


def test_add_many_is_all_or_none(store):
    with pytest.raises(InvalidInput, match="item 2"):
        store.add_many([{"text": "one"}, {"text": ""}])
    with pytest.raises(NotFound):
        store.add_many([{"text": "one"}, {"text": "two", "parent": "abcd"}])
    assert store.list() == []
    assert texts(store.add_many({"text": str(n)} for n in range(3))) == ["0", "1", "2"]


def test_a_key_makes_a_retry_harmless(store):
    first = store.add("one", key="k")
    store.edit(first.id, text="edited")
    assert store.add("one", key="k").text == "edited"
    assert store.add("two", key="k").id == first.id
    assert [store.add(text, key="k").text for text in ("one", "two")] == ["one", "two"]
    store.forget(first.id)
    assert store.add("two", key="k").status == "forgotten"
    store.forget(first.id, purge=True)
    assert store.add("two", key="k").id != first.id
    assert texts(store.list()) == ["two"]


def test_edit_changes_and_clears_fields_and_history_keeps_texts(store):
    memory = store.add("first", tags=["a", "b"], project="shop")
    edited = store.edit(memory.id, text="second", tags=["b", "c"], project=None, kind="skill")
    assert (edited.title, edited.tags, edited.project, edited.layer) == (
        "second",
        ["b", "c"],
        None,
        5,
    )
    store.edit(memory.id, text="first")
    assert texts(store.history(memory.id)) == ["first", "second", "first"]
    assert store.list(tags=["a"]) == []
    with pytest.raises(InvalidInput, match="colour"):
        store.edit(memory.id, colour="red")


def test_a_replaced_memory_stays_in_history_and_in_the_past(store):
    old = store.add("port is 80", at=MARCH)
    new = store.add("port is 81", at=MARCH + timedelta(days=9), replaces=old.id)
    old = store.get(old.id)
    assert (old.status, old.superseded_by, old.valid_until) == ("superseded", new.id, new.at)
    assert texts(store.list()) == ["port is 81"]
    assert texts(store.list(as_of=MARCH + timedelta(days=1))) == ["port is 80"]
    assert store.history(old.id) == store.history(new.id)
    assert texts(store.history(new.id)) == ["port is 80", "port is 81"]
    assert store.restore(old.id).status == "active"


def test_forgetting_and_purging_reach_what_was_derived(store):
    source = store.add("source")
    derived = store.add("derived", derived_from=[source.id])
    assert store.forget(source.id).status == "forgotten"
    assert store.list() == []
    store.restore(source.id)
    assert store.count() == 2
    store.forget(source.id, purge=True)
    with pytest.raises(NotFound):
        store.get(derived.id)


def test_trees_are_read_to_a_depth_and_cannot_loop(store):
    root = store.add("root")
    child = store.add("child", parent=root.short_id)
    leaf = store.add("leaf", parent=child.id)
    [branch] = store.tree(root.id, depth=1).children
    assert (branch.memory.id, branch.children, branch.child_count) == (child.id, [], 1)
    with pytest.raises(InvalidInput, match="under itself"):
        store.edit(root.id, parent=leaf.id)
    store.forget(root.id, purge=True)
    assert texts(store.list(parent="")) == ["child"]


def test_list_filters(store):
    store.add("a", kind="rule", project="shop", tags=["x", "y"], at=MARCH)
    store.add("b", kind="task", project="blog", tags=["x"], at=MARCH + timedelta(days=1))
    store.add("c", session="s", at=MARCH + timedelta(days=2))
    assert texts(store.list()) == ["c", "b", "a"]
    assert texts(store.list(limit=1, offset=1)) == ["b"]
    assert texts(store.list(project="shop")) == texts(store.list(tags=["x", "y"])) == ["a"]
    assert texts(store.list(project="")) == texts(store.list(session="s")) == ["c"]
    assert texts(store.list(kind=["rule", "task"], since=MARCH + timedelta(hours=1))) == ["b"]
    with pytest.raises(InvalidInput, match="projet"):
        store.list(projet="shop")


def test_users_never_reach_each_other(store):
    ana, bo = store.for_user("ana"), store.for_user("bo")
    secret = ana.add("Ana's", key="k")
    assert bo.add("Bo's", key="k").id != secret.id
    for other in (bo, store, store.for_user("ana", namespace="other app")):
        assert "Ana's" not in texts(other.list())
        for reach in (other.get, other.forget, other.history, other.tree):
            with pytest.raises(NotFound):
                reach(secret.id)
        with pytest.raises(NotFound):
            other.add("x", links=[secret.id])
    with pytest.raises(NotAllowed):
        ana.for_user("bo")
    with pytest.raises(InvalidInput):
        store.for_user("")


def test_a_closed_store_says_so(store):
    store.close()
    with pytest.raises(HmsyncError, match="closed"):
        store.add("late")


@pytest.mark.parametrize("argument", ["home", "clock"])
def test_a_store_names_an_argument_of_the_wrong_type(argument):
    with pytest.raises(HmsyncError, match=f"`{argument}`"):
        Store(**{argument: 3})


@pytest.mark.parametrize(("call", "argument"), [("purge", "ids"), ("members", "space")])
def test_a_call_names_an_argument_of_the_wrong_type(store, call, argument):
    with pytest.raises(HmsyncError, match=f"`{argument}`"):
        getattr(store, call)(**{argument: 3})
