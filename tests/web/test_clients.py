import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from hmsync import HmsyncError, InvalidInput, NotAllowed, NotFound
from hmsync.web import Client
from tests.support import typescript
from tests.support.web import TOKEN, program
from tests.support.work import work

HERE = Path(__file__).parent


def test_a_memory_lives_its_life_over_http(store, client):
    at = datetime(2026, 3, 1, 9, tzinfo=UTC)
    meta = {"count": 5, "big": 2**70}
    added = client.add("缓存 uses Redis\0", tags=["a b", "c&d"], project="shop", at=at, meta=meta)
    assert added == store.get(added.id) == client.get(added.short_id)
    assert (added.at, added.meta) == (at, meta)
    assert client.list(tags=["a b", "c&d"], since=at, pinned=False, layer=[2, 4]) == [added]

    edited = client.edit(added.id, text="The cache uses Valkey", project=None)
    assert (edited.project, edited.tags) == (None, added.tags)
    assert [version.text for version in client.history(added.id)] == [added.text, edited.text]
    assert client.search("valkey", kind="note")[0].memory.id == added.id
    assert "Valkey" in client.context("Does the cache use Valkey?")

    assert client.forget(added.id).status == "forgotten"
    assert client.restore(added.id).status == "active"
    client.forget(added.id, purge=True)
    with pytest.raises(NotFound):
        store.get(added.id)


def test_trees_reports_and_briefings_come_back_as_the_stores_own_types(store, client):
    [root] = client.add_many([{"text": "Never deploy `billing_api` on Fridays", "kind": "rule"}])
    child = client.add("I prefer to deploy `billing_api` on Mondays.", parent=root.id, title=None)
    assert client.tree(root.id) == store.tree(root.id)
    assert client.related(root.id) == [child]
    assert "Fridays" in client.brief()
    assert client.sleep().changes == client.wake_summary().changes != []
    assert client.stats().by_layer == store.stats().by_layer


def test_sessions_files_marks_and_statements(store, client):
    exchange = work(store, "a/b 1", "Round the cart's total", files=["src/cart.py"], branch="fix")
    work(store, "other", "Rename the orders table")
    assert client.sessions(branch="fix", since="today") == store.sessions(branch="fix") != []
    assert client.session("a/b 1").memories == client.list(branch="fix") == [exchange]
    assert client.why("cart.py") == [exchange]
    assert client.mark(exchange.id, "wrong").tags == ["marked-wrong"]
    assert client.mark(exchange.id, None).tags == []

    unsure = {"tags": ["unconfirmed"], "meta": {"proposed_kind": "rule"}}
    kept, dropped = store.add("Use tabs", **unsure), store.add("Use spaces", **unsure)
    assert client.unconfirmed() == [dropped, kept]
    assert client.confirm(kept.id).kind == "rule"
    assert client.reject(dropped.id).status == "forgotten"


def test_every_time_may_be_given_in_words(client):
    old = client.add("Old", at="3d", valid_until="+2h")
    [new] = client.add_many([{"text": "New", "at": "today"}])
    assert abs(old.valid_until - old.at - timedelta(days=3, hours=2)) < timedelta(seconds=5)
    assert client.list(until="yesterday") == client.list(as_of="2d") == [old]
    assert [hit.memory for hit in client.search("old new", since="yesterday")] == [new]
    assert client.edit(new.id, at="1w").at < old.at
    assert client.wake_summary(since="1w").changes == []
    assert client.list(since=int(old.at.timestamp())) == [old]


def test_a_search_is_reranked_only_when_asked(real_model, store, client):
    store.add("Orders are kept in Postgres")
    assert "reranker" not in client.search("orders database")[0].why
    assert client.search("orders database", rerank=True)[0].why["reranker"] > 0


@pytest.mark.parametrize(
    "name", ["ann", "null", "Zoë & co/1+1", "007", pytest.param("茶" * 1_000, id="longest")]
)
def test_a_user_is_confined_whatever_their_name(store, client, name):
    owners = client.add("The owner's locker code")
    user = client.for_user(name, namespace="shop")
    theirs = user.add("A locker code")
    assert store.for_user(name, namespace="shop").list() == user.list() == [theirs]
    assert [hit.memory.id for hit in user.search("locker")] == [theirs.id]
    assert client.for_user(name).list() == []
    with pytest.raises(NotFound):
        user.forget(owners.id)
    with pytest.raises(InvalidInput):
        user.list(user="bob")
    with pytest.raises(NotAllowed):
        user.for_user("bob")


def test_many_threads_share_a_client(store, client):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: client.add(f"Note {number}"), range(40)))
    assert store.count() == 40


@pytest.mark.parametrize(
    "fields", [{"meta": {"x": float("nan")}}, {"title": "\ud800"}, {"at": object()}]
)
def test_what_json_cannot_carry_is_refused(client, fields):
    with pytest.raises(InvalidInput):
        client.add("x", **fields)


def test_a_wrong_token_or_a_dead_server_is_explained(url):
    with pytest.raises(HmsyncError, match="wrong token"):
        Client(url, "wrong").list()
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(HmsyncError, match="No answer came"):
            Client(f"http://127.0.0.1:{not_listening.getsockname()[1]}", TOKEN).list()


def test_the_javascript_client_in_node(url, monkeypatch):
    monkeypatch.setenv("SERVER", json.dumps({"url": url, "token": TOKEN}))
    done = subprocess.run(
        [program("node"), HERE / "client.test.mjs"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_javascript_models_are_those_of_the_description():
    assert typescript.MODELS.read_text(encoding="utf-8") == typescript.models()


def test_the_javascript_types_accept_right_calls_and_refuse_wrong_ones():
    options = ["--noEmit", "--strict", "--module", "node16", "--target", "es2022"]
    done = subprocess.run(
        [program("tsc"), *options, HERE / "types.mts"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
