"""Relays that are empty, wiped, restored, damaged, full, silent or replaced."""

import os
import socket
from threading import current_thread

import pytest

from hmsync.model.errors import NotAllowed
from hmsync.sync.errors import RelayRefused
from hmsync.sync.formats.sealing import EntryCipher
from hmsync.sync.transport.http import Http
from tests.support.sync import settle, texts


@pytest.fixture
def requests(monkeypatch):
    """The address and body size of each request that any device makes."""
    made, post = [], Http.post

    def counted(self, url, route, session, body):
        made.append((url, len(body)))
        return post(self, url, route, session, body)

    monkeypatch.setattr(Http, "post", counted)
    return made


def test_a_wiped_relay_is_refilled_and_deletes_nothing(pair, device, relay):
    a, b = pair
    a.add("before the wipe")
    settle(a, b)
    relay.wipe()

    assert b.sync().ok, "the sign-up token is shared among one person's devices"
    assert texts(b) == ["before the wipe"]
    fresh = device("fresh")
    fresh.recover(relay.url, a.words)
    assert texts(fresh) == ["before the wipe"]


def test_a_relay_restored_from_an_old_backup_is_refilled(pair, relay):
    a, b = pair
    backup = relay.snapshot()
    a.add("lost by the restore")
    a.sync()
    relay.restore(backup)
    b.add("takes its place in the log")
    b.sync()

    assert a.sync().ok
    b.sync()
    assert texts(a) == texts(b) == ["lost by the restore", "takes its place in the log"]


def test_a_wiped_relay_is_not_called_in_sync_until_it_is_refilled(team, relay):
    ada, bob, _ = team
    bob.add("ours", space="acme")
    settle(bob, ada)
    relay.wipe()

    report = bob.sync()
    assert not report.ok
    assert "--token" in report.relays[0].problem
    assert texts(bob) == ["ours"]
    assert ada.sync().ok
    assert bob.sync().ok


def test_a_damaged_entry_is_named_and_then_repaired(pair, relay):
    a, b = pair
    for text in ("one", "two", "three"):
        a.add(text)
        a.sync()
    damaged = relay.entry_ids()[-2]
    relay.damage(damaged)

    [status] = b.sync().relays
    assert texts(b) == ["one", "three"]
    assert damaged.hex()[:12] in status.problem
    assert status.set_aside == 1 and status.set_aside_bytes > 0

    settle(a, b)
    assert texts(b) == ["one", "three", "two"]
    assert b.relays()[0].set_aside == 0


def test_doctor_replaces_a_damaged_copy_that_no_one_has_read(pair, device, relay):
    a, _ = pair
    a.add("precious")
    a.sync()
    relay.damage(relay.entry_ids()[-1])

    assert not [
        finding for finding in a._device.sync.managing.check(repair=True) if not finding.repaired
    ]
    fresh = device("fresh")
    fresh.recover(relay.url, a.words)
    assert texts(fresh) == ["precious"]


def test_a_write_over_quota_is_pending_until_the_quota_is_raised(pair, relay):
    a, b = pair
    relay.set_quota(1)
    a.add("no room yet")

    report = a.sync()
    assert (report.ok, report.relays[0].state) == (False, "refused")
    assert "quota" in report.relays[0].problem
    assert a.spaces()[0].pending == 1

    relay.set_quota(10**9)
    settle(a, b)
    assert (texts(b), a.spaces()[0].pending) == (["no room yet"], 0)


def test_a_large_memory_travels_in_requests_under_a_megabyte(pair, requests):
    a, b = pair
    text = os.urandom(1_300_000).hex(" ", 2000)
    memory = a.add(text)
    settle(a, b)

    assert b.get(memory.id).text == text
    assert max(size for _, size in requests) < 1_000_000


def test_nothing_to_do_is_one_request_a_relay_even_in_a_new_process(
    pair, device, start_relay, requests
):
    a, b = pair
    second = start_relay()
    a.add_relay(second.url, token=second.token)
    a.create_space("acme")
    settle(a, b)
    b.close()

    requests.clear()
    assert device("b").sync().ok
    assert len(requests) == len({url for url, _ in requests}) == 2


def test_a_team_moves_relays_without_touching_each_device(team, relay, start_relay):
    ada, bob, cy = team
    bob.add("before the move", space="acme")
    bob.sync()
    new = start_relay()
    with pytest.raises(RelayRefused, match="token"):
        ada.add_relay(new.url, token="wrong", space="acme")
    with pytest.raises(NotAllowed):
        bob.add_relay(new.url, token=new.token, space="acme")

    ada.add_relay(new.url, token=new.token, space="acme")
    ada.remove_relay(relay.url, space="acme")
    bob.sync()
    relay.stop()
    bob.add("after the move", space="acme")
    settle(bob, ada)

    assert [each.url for each in bob.relays(space="acme")] == [new.url]
    assert texts(ada) == ["after the move", "before the move"]

    assert cy.add_relay(new.url, space="acme").ok, "one who missed the move can follow by hand"
    assert (texts(cy), len(cy.relays())) == (texts(ada), 1)


def test_devices_carry_entries_between_relays(pair, relay, start_relay):
    a, b = pair
    second = start_relay()
    a.add_relay(second.url, token=second.token)
    settle(a, b)
    relay.stop()
    a.add("only on the second")
    report = a.sync()
    assert report.ok
    assert [each.state for each in report.relays] == ["unreachable", "in sync"]

    relay.start()
    b.sync()
    assert texts(b) == ["only on the second"]
    assert relay.items().keys() == second.items().keys()


def test_a_silent_relay_is_not_waited_for(pair, start_relay, monkeypatch):
    monkeypatch.setattr("hmsync.sync.scheduling.scheduler._OTHERS_SECONDS_SYNC", 0.05)
    a, _ = pair
    second = start_relay()
    a.add_relay(second.url, token=second.token)
    second.stop()
    with socket.create_server(("127.0.0.1", second.port)):
        report = a.sync()
    assert report.ok
    assert "not waited for" in report.relays[1].problem


def test_the_operators_notice_is_shown_as_plain_text_and_is_no_announcement(pair, relay):
    a, _ = pair
    relay.post_notice("Down on Friday\x1b[2J")
    assert a.sync().relays[0].notice == "Down on Friday [2J"
    assert a.announcements() == []


def test_a_long_download_fetches_each_page_once_and_ahead(pair, requests, monkeypatch):
    a, b = pair
    for number in range(6):
        a.add(f"number {number}")
        a.sync()
    monkeypatch.setattr("hmsync_relay.storage.places.PAGE_ITEMS_MAX", 2)
    threads, decrypt = [], EntryCipher.open
    monkeypatch.setattr(
        EntryCipher, "open", lambda *given: threads.append(current_thread().name) or decrypt(*given)
    )
    requests.clear()
    assert b.sync().ok
    assert texts(b) == texts(a) and len(requests) == 3
    assert threads == [*["hmsync-sync"] * 2, *["hmsync-prefetch"] * 4]
