"""Syncing with no call to `sync`."""

import pytest

from hmsync.api.services.syncing import Syncing
from tests.support.sync import eventually, settle, texts

# Long enough that a busy machine does not turn a wait into a miss.
PATIENT = "[sync]\npull_seconds = 20\npush_seconds = 20\n"


@pytest.fixture
def reopen(pair, device):
    for store in pair:
        store.close()
    return lambda name: device(name, settings=PATIENT)


def test_closing_pushes_and_reading_pulls(reopen):
    with reopen("a") as a:
        a.add("no one called sync")
    assert texts(reopen("b")) == ["no one called sync"]


def test_one_read_brings_a_space_that_another_device_has_just_made(reopen):
    with reopen("a") as a:
        a.create_space("acme")
        a.add("ours", space="acme")
    assert texts(reopen("b"), space="acme") == ["ours"]


def test_a_space_that_refuses_this_device_does_not_delay_the_others(team, relay):
    ada, bob, _ = team
    bob.connect(relay.url, token=relay.token)
    ada.remove_member("bob", space="acme")
    assert [each.state for each in bob.sync().relays] == ["in sync", "refused"]
    [worker] = bob._device.sync.scheduler.refresh_workers()
    assert (worker.state.backoff.failures, worker.state.space_backoff.failures) == (0, 1)


def test_a_live_device_hears_of_writes_and_reads_without_asking(reopen, monkeypatch):
    a, b = reopen("a"), reopen("b")
    b._device.sync.stay_live()
    [worker] = b._device.sync.scheduler.refresh_workers()

    def current():
        return worker.state.is_current(b._device.sync.scheduler.runtime.now())

    eventually(current)
    a.add("pushed")

    def arrived():
        with b._device.core.db.read() as sql:
            return sql.execute("SELECT count(*) FROM memories").get

    eventually(lambda: arrived() and current())
    asked = worker.state.requested
    assert (texts(b), worker.state.requested) == (["pushed"], asked)


def test_offline_work_shows_as_pending_and_catches_up_by_itself(reopen, relay):
    a, b = reopen("a"), reopen("b")
    relay.stop()
    a.add("written offline")
    assert texts(a) == ["written offline"]
    eventually(lambda: a.relays()[0].state == "unreachable")
    assert a.spaces()[0].pending == 1

    relay.start()
    eventually(lambda: texts(b) == ["written offline"])


def test_vectors_that_were_late_follow_so_a_new_device_makes_none(real_model, device, relay):
    a, b = device("a"), device("b")
    a.connect(relay.url, token=relay.token)
    a.add("The office plants need water on Mondays")
    a.sync()
    a.index()
    b.join(a.invite().code)

    with b._device.core.db.read() as sql:
        assert sql.execute("SELECT count(*), sum(computed_here) FROM vectors").get == (1, 0)


def test_in_a_company_space_a_memory_and_its_vector_share_an_entry(real_model, team, relay):
    ada, bob, _ = team
    ada._device.recall.warm()
    before = len(relay.entry_ids())
    ada.add("The office plants need water on Mondays", space="acme")
    ada.add("“plants” is a recurring topic.", kind="pattern", space="acme")  # it goes without
    with ada._device.recall.embedding_held():
        ada.sync()
    ada.index()
    settle(ada, bob)
    assert len(relay.entry_ids()) == before + 1
    with bob._device.core.db.read() as sql:
        assert sql.execute("SELECT count(*), sum(computed_here) FROM vectors").get == (1, 0)
    assert bob.search("greenery", layer=6)


@pytest.fixture
def deaf(reopen):
    """A device whose socket has gone silent, and which has since missed a write."""
    a, b = reopen("a"), reopen("b")
    b._device.sync.stay_live()
    scheduler = b._device.sync.scheduler
    [worker] = scheduler.workers
    eventually(lambda: worker.state.is_current(scheduler.runtime.now()))
    worker._sockets += 1  # so that its notices are dropped
    a.add("missed")
    a.sync()
    return b


def test_a_sessions_start_pulls_whatever_the_socket_says(deaf):
    assert texts(deaf) == []
    Syncing(deaf).pull_now()
    assert texts(deaf) == ["missed"]


def test_the_first_read_after_the_computer_has_slept_pulls(deaf, monkeypatch):
    runtime = deaf._device.sync.scheduler.runtime
    monkeypatch.setattr(runtime, "now", lambda now=runtime.now: now() + 3600)
    assert texts(deaf) == ["missed"]


def test_an_open_store_takes_up_a_relay_that_another_process_added(reopen, start_relay):
    a, second = reopen("a"), start_relay()
    a.list()
    with reopen("a") as other:
        other.add_relay(second.url, token=second.token)
    before = len(second.entry_ids())
    a.add("for both relays")
    eventually(lambda: len(second.entry_ids()) > before)
