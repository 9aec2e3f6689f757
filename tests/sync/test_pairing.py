"""Pairing by a short code, through a real relay."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from hmsync.api.services.pairing import Pairing
from hmsync.model.errors import NotAllowed
from hmsync.sync.errors import BadInvite, NotConnected
from hmsync.sync.pairing import joiner, mailbox
from hmsync.sync.pairing.mailbox import MailboxClient
from tests.support.sync import settle, texts


@pytest.fixture
def offer(monkeypatch):
    """Starts to pair. Returns the code, and what waits for the inviter's outcome."""
    monkeypatch.setattr(mailbox, "POLL_SECONDS", 0.01)
    pool = ThreadPoolExecutor()

    def offer(store, **terms):
        shown = queue.Queue()
        outcome = pool.submit(Pairing(store).invite, shown.put, **terms)
        return shown.get(timeout=30).code, lambda: outcome.result(30)

    yield offer
    pool.shutdown(wait=False)


@pytest.fixture
def ada(device, relay):
    ada = device("ada")
    ada.connect(relay.url, token=relay.token, name="Ada")
    ada.create_space("acme")
    ada.add("private")
    ada.add("shared", space="acme")
    return ada


def test_a_device_of_ones_own(ada, device, relay, offer):
    laptop, (code, outcome) = device("laptop"), offer(ada)
    spoken = code.upper().replace("-", " ")
    connection = Pairing(laptop).join(relay.url, spoken, name=lambda: pytest.fail("not asked"))
    assert (outcome().device, outcome().name) == (connection.device, "Ada")
    assert connection.notes[0].startswith("Paired with Ada on ")
    assert connection.recovery_key is None
    assert texts(laptop) == ["private", "shared"]
    settle(ada, laptop)
    assert ada.invites() == []
    with pytest.raises(BadInvite, match="mistyped, used or expired"):
        Pairing(device("late")).join(relay.url, code)


@pytest.mark.parametrize("role", ["reader", "writer"])
def test_a_colleague(ada, device, relay, offer, role):
    bob, (code, outcome) = device("bob"), offer(ada, space="acme", role=role)
    assert Pairing(bob).join(relay.url, code, name=lambda: "Bob").recovery_key
    assert (outcome().name, outcome().role) == ("Bob", role)
    assert texts(bob) == ["shared"]
    settle(ada, bob)
    assert [member.name for member in ada.members(space="acme")] == ["Ada", "Bob"]
    with pytest.raises(NotAllowed, match="Only an admin"):
        Pairing(bob).invite(pytest.fail, "acme")


def test_one_wrong_guess_ends_it(ada, device, relay, offer):
    other, (code, outcome) = device("other"), offer(ada)
    stored = relay.items()
    with pytest.raises(BadInvite, match="words are wrong"):
        Pairing(other).join(relay.url, code + "x")
    with pytest.raises(BadInvite, match="wrong words, and nobody joined"):
        outcome()
    with pytest.raises(BadInvite, match="mistyped, used or expired"):
        Pairing(other).join(relay.url, code)
    assert relay.items() == stored
    assert other.spaces()[0].id is None


@pytest.mark.parametrize("change", [{"own_device": False}, {"space": bytes(32)}])
def test_the_kind_and_the_space_are_bound_to_the_words(ada, device, relay, offer, change):
    code, outcome = offer(ada)
    [(message,)] = relay.sql("SELECT message FROM mailboxes")
    altered = msgspec.msgpack.encode(msgspec.msgpack.decode(message) | change)
    relay.sql("UPDATE mailboxes SET message = $1", altered)
    with pytest.raises(BadInvite, match="words are wrong"):
        Pairing(device("other")).join(relay.url, code)
    with pytest.raises(BadInvite):
        outcome()


def test_it_expires(device, start_relay, offer):
    ahead, ada = [0], device("ada")
    relay = start_relay(clock=lambda: time.time() + ahead[0])
    ada.connect(relay.url, token=relay.token)
    code, outcome = offer(ada)
    ahead[0] = 301
    with pytest.raises(BadInvite, match="expired, and nobody joined"):
        outcome()
    with pytest.raises(BadInvite, match="mistyped, used or expired"):
        Pairing(device("other")).join(relay.url, code)


def test_it_outlasts_a_restart_of_the_relay(ada, device, relay, offer):
    code, outcome = offer(ada)
    relay.restart()
    assert Pairing(device("laptop")).join(relay.url, code).device == outcome().device


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("moment", ["name", "check"])
def test_a_joiner_who_stops_leaves_no_invite_open(ada, device, relay, offer, moment):
    bob, (code, outcome) = device("bob"), offer(ada, space="acme")
    with pytest.raises(KeyboardInterrupt):
        Pairing(bob).join(relay.url, code, **{moment: interrupt})
    with pytest.raises(BadInvite, match="stopped, and nobody joined"):
        outcome()
    assert ada.invites() == relay.sql("SELECT 1 FROM invites") == []
    assert len(bob.spaces()) == 1


def test_an_inviter_who_stops_leaves_no_invite_open(ada, device, relay, offer, monkeypatch):
    send = MailboxClient.send
    monkeypatch.setattr(
        MailboxClient, "send", lambda *step: interrupt() if step[1] == 3 else send(*step)
    )
    code, outcome = offer(ada)
    with pytest.raises(BadInvite, match="other side stopped"):
        Pairing(device("laptop")).join(relay.url, code)
    with pytest.raises(KeyboardInterrupt):
        outcome()
    assert ada.invites() == relay.sql("SELECT 1 FROM invites") == []


def test_a_joiner_does_not_wait_long_for_an_inviter_that_died(ada, device, relay, monkeypatch):
    codes = []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MailboxClient, "end", lambda *_: None)
        Pairing(ada).invite(lambda shown: interrupt(codes.append(shown.code)))
    monkeypatch.setattr(joiner, "GRANT_SECONDS_MAX", 0.05)
    with pytest.raises(BadInvite, match="did not answer"):
        Pairing(device("laptop")).join(relay.url, codes[0])


def test_a_folder_has_no_mailbox(device, tmp_path):
    ada = device("ada")
    ada.connect_folder(tmp_path)
    with pytest.raises(NotConnected, match=r"only through a folder.*long code"):
        Pairing(ada).invite(pytest.fail)


def test_a_job_with_an_access_key_cannot_pair(ada, cli, monkeypatch):
    key = ada.create_access_key(space="acme", role="writer", name="ci").key
    monkeypatch.setenv("HMSYNC_ACCESS_KEY", key)
    assert "access key cannot pair" in cli("pair").err
