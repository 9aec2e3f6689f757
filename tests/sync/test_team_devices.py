"""Further devices of someone who has only joined a team, and joining with a relay down."""

import threading

from hmsync.sync import recovery
from hmsync.sync.transport.http import Http
from tests.support.sync import settle, texts


def test_a_second_device_needs_no_token_and_no_second_recovery_key(team, device):
    ada, bob, cy = team
    ada.create_space("labs")
    bob.join(ada.invite(space="labs").code)
    ada.add("ours", space="acme")
    bob.add("private")
    settle(ada, bob)

    laptop = device("laptop")
    connection = laptop.join(bob.invite().code)
    assert connection.recovery_key is None
    assert laptop.sync_status().recovery_key_seen
    assert [space.name for space in laptop.spaces()] == ["personal", "acme", "labs"]
    assert texts(laptop) == ["ours"]
    written = laptop.add("from the laptop", space="acme")
    device("tablet").join(cy.invite().code)
    settle(laptop, bob, ada)
    assert ada.get(written.id).author == "bob"
    assert [(m.name, m.devices) for m in ada.members(space="acme")] == [
        ("ada", 1),
        ("bob", 2),
        ("cy", 2),
    ]


def test_such_a_device_follows_its_persons_recovery_key(team, device):
    bob, laptop = team[1], device("laptop")
    laptop.join(bob.invite().code)
    words = bob.replace_recovery_key()
    laptop.sync()
    assert recovery.home_secret(laptop.home, words) == laptop._device.core.secret


def test_a_join_asks_its_relays_at_the_same_time(device, relay, start_relay, monkeypatch):
    a, b, second = device("a"), device("b"), start_relay()
    a.connect(relay.url, token=relay.token)
    a.add_relay(second.url, token=second.token)
    code, post, asked_second = a.invite().code, Http.post, threading.Event()

    def first_waits_for_second(http, url, *request):
        if url == second.url:
            asked_second.set()
        assert asked_second.wait(20), "the second relay was not asked meanwhile"
        return post(http, url, *request)

    monkeypatch.setattr(Http, "post", first_waits_for_second)
    assert b.join(code).sync.ok
