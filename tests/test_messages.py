import pytest

from hmsync import InvalidInput

CHAT = [
    {"role": "system", "content": "You are a travel agent."},
    {"role": "user", "content": "I always fly from Gatwick."},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "3 flights"},
    {"type": "function_call_output", "output": "3 flights"},
    {"role": "assistant", "content": [{"type": "text", "text": "Shall I book the early one?"}]},
    {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": "yes"}]},
]


def said(store):
    return [(memory.speaker, memory.text) for memory in reversed(store.list(kind="exchange"))]


def test_what_was_said_is_kept_in_order_and_found_at_once(store):
    added = store.add_messages(CHAT, session="trip", project="travel", tags=["chat"])
    assert said(store) == [
        ("user", "I always fly from Gatwick."),
        ("assistant", "Shall I book the early one?"),
        ("user", "yes"),
    ]
    assert (added[0].session, added[0].project, added[0].tags) == ("trip", "travel", ["chat"])
    assert "I always fly from Gatwick." in store.context("Gatwick", project="travel")


def test_pairs_names_and_a_frameworks_objects_are_read(store):
    from langchain_core.messages import AIMessage, SystemMessage

    named = {"role": "user", "name": "Ana", "content": "Hi"}
    store.add_messages([("human", "Hello"), SystemMessage("Be kind"), AIMessage("Welcome"), named])
    assert said(store) == [("user", "Hello"), ("assistant", "Welcome"), ("Ana", "Hi")]


def test_a_history_can_be_passed_again_as_it_grows(open_store, clock):
    store = open_store(clock=clock)
    first = store.add_messages(CHAT, session="trip")
    clock.advance(minutes=1)
    again = store.add_messages([*CHAT, ("assistant", "Booked."), ("user", "yes")], session="trip")
    assert [(m.id, m.at) for m in again[:3]] == [(m.id, m.at) for m in first]
    assert [text for _, text in said(store)][2:] == ["yes", "Booked.", "yes"]


def test_a_replayed_history_undoes_nothing(store):
    one, two, three = store.add_messages(CHAT, session="trip")
    store.forget(one.id, purge=True)
    store.forget(two.id)
    store.edit(three.id, text="no")
    store.add_messages(CHAT, session="trip")
    assert said(store) == [("user", "no")]


def test_credentials_and_private_text_are_left_out(store):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    [memory] = store.add_messages([("user", f"Use {token} <private>for my divorce</private>")])
    assert memory.text.startswith("Use") and token not in memory.text and "div" not in memory.text


def test_each_end_user_has_their_own(store):
    for name in ("ana", "ben"):
        store.for_user(name).add_messages(CHAT, session="trip")
    assert (store.count(), store.for_user("ana").count(), store.for_user("ben").count()) == (
        0,
        3,
        3,
    )


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"role": "usr", "content": "Hi"}, "role"),
        ({"role": ["user"], "content": "Hi"}, "role"),
        ("Hi", "role"),
        ({"role": "user", "text": "Hi"}, "content"),
        ({"role": "user", "content": 5}, "content"),
        ({"role": "user", "content": "\ud800"}, "text"),
    ],
)
def test_one_bad_message_is_named_and_nothing_is_added(bad, field, store):
    with pytest.raises(InvalidInput) as raised:
        store.add_messages([("user", "Hello"), bad])
    assert (raised.value.item, raised.value.field, store.count()) == (1, field, 0)


@pytest.mark.parametrize("messages", ["Hi", {"role": "user", "content": "Hi"}, None])
def test_anything_but_a_list_is_refused(messages, store):
    with pytest.raises(InvalidInput, match="Pass a list"):
        store.add_messages(messages)
