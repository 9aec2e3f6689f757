"""The LangGraph store, held against LangGraph's own in-memory one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langgraph.store.memory import InMemoryStore

from hmsync import InvalidInput
from tests.support.chat import ScriptedModel, calling, saying

NAMESPACES = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=3).map(tuple)
VALUES = st.fixed_dictionaries({"n": st.integers(0, 2), "word": st.sampled_from(["", "tea", "茶"])})
WRITES = st.lists(
    st.tuples(NAMESPACES, st.sampled_from(["k", "b"]), st.none() | VALUES), max_size=8
)
FILTERS = [None, {"n": 1}, {"n": {"$gte": 1, "$ne": 2}}, {"word": "tea", "n": {"$lt": 2}}]


@pytest.fixture
def items(store):
    return store.langgraph()


def contents(found):
    return {(item.namespace, item.key): item.value for item in found}


def test_it_answers_as_the_reference_store_does(store):
    users = iter(range(10_000))

    @settings(max_examples=15)
    @given(WRITES, NAMESPACES)
    def check(writes, prefix):
        ours, reference = store.for_user(f"user {next(users)}").langgraph(), InMemoryStore()
        for namespace, key, value in writes:
            for each in (ours, reference):
                each.put(namespace, key, value) if value else each.delete(namespace, key)
            assert getattr(ours.get(namespace, key), "value", None) == value
        for under in ((), prefix[:1], prefix):
            for wanted in FILTERS:
                found = [each.search(under, filter=wanted) for each in (ours, reference)]
                assert contents(found[0]) == contents(found[1])

    check()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prefix": ("a",)},
        {"suffix": ("c",)},
        {"prefix": ("*", "b")},
        {"max_depth": 1},
        {"offset": 1, "limit": 2},
    ],
)
def test_namespaces_are_listed_as_the_reference_store_lists_them(items, options):
    reference = InMemoryStore()
    for namespace in [("a",), ("a", "b"), ("a", "b", "c"), ("z", "b"), ("c",)]:
        for each in (items, reference):
            each.put(namespace, "k", {"n": 1})
    assert items.list_namespaces(**options) == reference.list_namespaces(**options)


def test_a_value_returns_exactly_and_may_go_back_to_an_earlier_one(items):
    first = {"text": "tea", "count": 5, "ratio": 5.0, "nested": {"list": [None, True, "é"]}}
    for value in (first, {"text": "coffee"}, {}, first):
        items.put(("users", "ann"), "profile", value)
        assert repr(items.get(("users", "ann"), "profile").value) == repr(value)


def test_a_query_ranks_the_indexed_fields_within_a_namespace(items):
    items.put(("ann",), "drink", {"text": "Likes green tea"})
    items.put(("ann",), "hidden", {"text": "Likes green tea"}, index=False)
    items.put(("ann",), "other field", {"text": "Cycles", "note": "tea"}, index=["text"])
    items.put(("anna",), "drink", {"text": "Likes black tea"})
    [hit] = items.search(("ann",), query="tea")
    assert (hit.namespace, hit.key) == (("ann",), "drink")
    assert hit.score > 0


def test_items_with_the_same_words_stay_apart_in_search_and_through_sleep(store, items):
    for key in "abc":
        items.put(("notes",), key, {"text": "I prefer green tea to coffee."})
    store.sleep()
    assert sorted(item.key for item in items.search(("notes",), query="tea")) == ["a", "b", "c"]
    assert store.count() == 3


def test_pages_cover_every_item_once(items):
    for number in range(7):
        items.put(("notes",), str(number), {"n": number})
    pages = [items.search(("notes",), limit=3, offset=offset) for offset in (0, 3, 6)]
    assert sorted(item.value["n"] for page in pages for item in page) == list(range(7))


def test_bad_input_is_refused_and_changes_nothing(items):
    items.put(("a",), "k", {"n": 1})
    with pytest.raises(InvalidInput, match="JSON"):
        items.put(("a",), "k", {"n": float("nan")})
    with pytest.raises(InvalidInput, match=r"\$near"):
        items.search(("a",), filter={"n": {"$near": 1}})
    assert items.get(("a",), "k").value == {"n": 1}


async def test_an_agents_tools_reach_it(store, items):
    async def note(text: str, runtime: ToolRuntime) -> str:
        """Keep a note."""
        await runtime.store.aput(("notes",), "latest", {"text": text})
        return "Kept."

    model = ScriptedModel(script=[calling("note", text="Water the fern")])
    await create_agent(model, [note], store=items).ainvoke(saying("Go on"))

    assert (await items.aget(("notes",), "latest")).value == {"text": "Water the fern"}
    assert store.search("fern")[0].memory.text == "Water the fern"
