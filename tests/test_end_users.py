"""Many end users in one store: nothing crosses between them, and one can leave."""

import pytest

from hmsync import NotAllowed, NotFound, transfer
from hmsync.langchain import create_memory_agent
from tests.support.chat import ScriptedModel, saying
from tests.support.plaintext import decrypted_pages
from tests.support.relay import ThreadRelay

SECRET = "I prefer to keep the spare key in Zanzibar."


@pytest.fixture
def ann(store):
    return store.for_user("ann", namespace="shop")


@pytest.fixture(params=["the owner", "another user", "another application"])
def stranger(request, store):
    if request.param == "the owner":
        return store
    same_application = request.param == "another user"
    return store.for_user("bob", namespace="shop") if same_application else store.for_user("ann")


def test_no_read_shows_anything_of_another(store, ann, stranger):
    secret = ann.add(SECRET, project="zanzibar", tags=["zanzibar"], pinned=True, session="s")
    ann.add(SECRET)
    ann.hold(SECRET, session="s")
    ann.save_skill("Zanzibar", "Find the spare key")
    own = stranger.add("The spare key is under the mat", session="s")
    slept = store.sleep()

    seen = [
        slept,
        stranger.search("spare key"),
        stranger.context("Where is the spare key?"),
        stranger.brief(),
        stranger.list(status="any"),
        stranger.related(own.id),
        stranger.candidates(own.id),
        stranger.list(layer=1, session="s"),
        stranger.skills(),
        stranger.wake_summary(),
        stranger.doubts(),
        stranger.insights(),
        stranger.stats(),
    ]

    assert "zanzibar" not in repr(seen).lower()
    assert secret.id not in repr(seen)
    assert stranger.stats().memories == stranger.count()


def test_no_id_or_link_reaches_another(ann, stranger):
    secret, own = ann.add(SECRET), stranger.add("My own note")
    calls = "get history tree related entities derived retention_curve candidates reinforce"
    for call in f"{calls} extract invalidate forget restore".split():
        with pytest.raises(NotFound):
            getattr(stranger, call)(secret.id)
    for field in ({"parent": secret.id}, {"links": [secret.id]}):
        with pytest.raises(NotFound):
            stranger.edit(own.id, **field)
    for field in ({"derived_from": [secret.id]}, {"replaces": secret.id}):
        with pytest.raises(NotFound):
            stranger.add("Tied to it", **field)
    assert ann.list() == [secret]


def test_one_key_or_one_text_is_two_memories_for_two_users(store, ann, stranger):
    added = [
        each.add("The office is in Oslo", kind="fact", key="office") for each in (ann, stranger)
    ]
    store.sleep()
    assert [each.list()[0].id for each in (ann, stranger)] == [memory.id for memory in added]
    assert added[0].id != added[1].id


def test_a_user_cannot_list_or_erase_users(ann):
    for call in (ann.users, lambda: ann.purge_user("bob"), lambda: ann.for_user("bob")):
        with pytest.raises(NotAllowed):
            call()


def test_a_user_is_exported_erased_and_imported_elsewhere(store, open_store, ann, tmp_path):
    ann.add(SECRET)
    ann.forget(ann.add("Once in Zanzibar").id)
    ann.hold("Thinking of Zanzibar", session="s")
    ann.langgraph().put(("trips",), "next", {"to": "Zanzibar"})
    ann.sleep()
    ann.search("Zanzibar flights")
    kept = store.for_user("bob", namespace="shop").add("Bob's note")
    before = ann.list(status="any")
    transfer.export(ann, tmp_path / "ann.jsonl")

    assert store.purge_user("ann", namespace="shop") == len(before)

    assert b"zanzibar" not in decrypted_pages(store).lower()
    assert [(user.name, user.memories) for user in store.users()] == [("bob", 1)]
    assert kept.text not in (tmp_path / "ann.jsonl").read_text(encoding="utf-8")
    moved = open_store("elsewhere").for_user("ann", namespace="shop")
    transfer.import_path(moved, tmp_path / "ann.jsonl")
    assert [(m.text, m.status) for m in moved.list(status="any")] == [
        (m.text, m.status) for m in before
    ]
    assert moved.langgraph().get(("trips",), "next").value == {"to": "Zanzibar"}


def test_workers_share_users_through_a_relay(open_store, tmp_path):
    first, second = workers = open_store("first"), open_store("second")
    model = ScriptedModel()

    def turn(worker, user, text):
        worker.sync()
        agent = create_memory_agent(model, memory=worker, namespace="shop")
        agent.invoke(saying(text), context={"user_id": user})
        return model.system_prompt()

    with ThreadRelay(tmp_path) as relay:
        first.connect(relay.url, token=relay.token)
        second.join(first.invite().code)
        for worker in workers:  # a retry that lands on another worker
            turn(worker, "ann", SECRET)
        first.sync()

        assert SECRET in turn(second, "ann", "Where is the spare key?")
        assert SECRET not in turn(second, "bob", "Where is the spare key?")
        assert second.for_user("ann", namespace="shop").count(containing="Zanzibar") == 1

        first.sync()
        first.purge_user("ann", namespace="shop")
        for worker in workers:
            worker.sync()
        assert b"zanzibar" not in decrypted_pages(second).lower()
