import subprocess
import sys

import pytest
from msgspec.structs import replace

from hmsync import HmsyncError
from hmsync.model.errors import InvalidInput
from hmsync.storage import health
from hmsync.sync import recovery
from hmsync.sync.errors import BadInvite, RelayRefused, RelayUnreachable, WrongRecoveryKey
from hmsync.sync.spaces import invites
from tests.support.sync import settle, texts


def test_a_joining_device_keeps_and_merges_what_it_holds(device, relay):
    a, b = device("a"), device("b")
    a.add("written on a before connecting")
    b.add("written on b before joining")
    created = a.connect(relay.url, token=relay.token, name="ada")
    joined = b.join(a.invite().code)
    a.sync()

    assert len(created.recovery_key.split()) == 12
    assert (joined.space, joined.sync.ok) == ("personal", True)
    assert texts(a) == texts(b) == ["written on a before connecting", "written on b before joining"]
    assert {memory.author for memory in b.list()} == {"ada"}
    assert {each.id for each in a.devices()} == {created.device, joined.device}


def test_the_relay_holds_no_word_tag_or_name(pair, relay):
    a, b = pair
    a.add("zanzibar quokka", tags=["marzipan"], project="xylophone")
    a.create_space("skunkworks")
    a.announce("hullabaloo")
    settle(a, b)

    assert texts(b) == ["zanzibar quokka"]
    stored = relay.stored_bytes()
    for word in ("zanzibar", "marzipan", "xylophone", "skunkworks", "hullabaloo", relay.token):
        assert word.encode() not in stored


def test_a_wrong_token_or_address_changes_nothing(device, relay):
    a = device("a")
    with pytest.raises(RelayRefused, match="sign-up token"):
        a.connect(relay.url, token="wrong")
    with pytest.raises(InvalidInput, match="--allow-http"):
        a.connect("http://relay.invalid", token=relay.token)
    with pytest.raises(InvalidInput, match="https://"):
        a.connect("relay.invalid", token=relay.token)
    relay.stop()
    with pytest.raises(RelayUnreachable, match="Cannot reach"):
        a.connect(relay.url, token=relay.token)
    assert a.spaces()[0].id is None

    relay.start()
    assert a.connect(relay.url, token=relay.token).sync.ok


def test_a_code_enrols_one_device_and_survives_rough_copying(pair, device):
    a, _ = pair
    code = a.invite().code
    c, d = device("c"), device("d")
    for wrong in (
        "",
        "hello",
        code[:-3],
        code[:40] + ("a" if code[40] != "a" else "b") + code[41:],
    ):
        with pytest.raises(BadInvite):
            c.join(wrong)

    assert c.join(f" {code[:50].upper()}\n  {code[50:]}\n").sync.ok
    assert c.join(code).sync.ok, "trying again on the same device is harmless"
    with pytest.raises(BadInvite, match="has been used"):
        d.join(code)


def test_a_code_expires_by_the_relays_clock(device, start_relay, clock):
    relay = start_relay(clock=lambda: clock().timestamp())
    a = device("a")
    a.connect(relay.url, token=relay.token)
    code = a.invite(days=1).code
    clock.advance(days=2)
    with pytest.raises(BadInvite, match="expired"):
        device("b").join(code)


def test_the_words_and_one_address_bring_back_every_space(pair, device, relay):
    a, _ = pair
    a.create_space("acme")
    a.add("mine")
    a.add("ours", space="acme")
    a.sync()
    fresh = device("fresh")
    with pytest.raises(WrongRecoveryKey):
        fresh.recover(relay.url, recovery.to_words(bytes(16)))

    numbered = ", ".join(f"{n}. {word.upper()}" for n, word in enumerate(a.words.split(), 1))
    assert fresh.recover(relay.url, numbered).sync.ok
    assert {(m.space, m.text) for m in fresh.list()} == {("personal", "mine"), ("acme", "ours")}
    fresh.add("from the new laptop", space="acme")
    settle(fresh, a)
    assert "from the new laptop" in texts(a)


def test_replaced_words_stop_working(pair, device, relay):
    a, b = pair
    a.add("kept")
    new = a.replace_recovery_key(old=a.words)
    b.sync()

    with pytest.raises(WrongRecoveryKey):
        device("thief").recover(relay.url, a.words)
    fresh = device("fresh")
    fresh.recover(relay.url, new)
    assert texts(fresh) == ["kept"]
    assert recovery.home_secret(b.home, new) == b._device.core.secret


def test_words_are_kept_only_until_the_device_connects(device, relay):
    a = device("a")
    assert not a.sync_status().recovery_key_seen
    words = a.recovery_key()
    assert a.recovery_key() == words
    assert a.connect(relay.url, token=relay.token).recovery_key == words
    with pytest.raises(HmsyncError, match="--replace"):
        a.recovery_key()


def test_two_personal_spaces_merge_only_on_purpose(pair, device, relay):
    a, _ = pair
    a.add("from a")
    other = device("other")
    other.connect(relay.url, token=relay.token)
    other.add("from other")
    other.sync()
    code = a.invite().code
    with pytest.raises(InvalidInput, match="space leave personal"):
        other.join(code)

    other.leave_space("personal")
    other.join(code)
    a.sync()
    assert texts(a) == texts(other) == ["from a", "from other"]


def test_a_lost_database_is_rebuilt_as_the_same_device(pair, device):
    a, b = pair
    a.create_space("acme")
    a.add("ours", space="acme")
    b.add("mine")
    settle(a, b)
    identity = b.sync_status().device
    b.close()
    health.set_database_aside(b.home)

    assert recovery.can_rebuild(b.home)
    b = device("b")
    assert b._device.sync.connecting.rebuild(None).ok
    assert (b.sync_status().device, texts(b)) == (identity, ["mine", "ours"])


def test_a_store_without_a_relay_loads_no_network_code():
    script = (
        "import sys, threading, hmsync\n"
        "with hmsync.Store() as store:\n"
        "    store.add('x'); store.list()\n"
        "    hmsync.sync.tables.announcements.unseen(store._device.core, mark_seen=True)\n"
        "    assert 'hmsync-sync' not in [thread.name for thread in threading.enumerate()]\n"
        "assert not {'aiohttp', 'urllib3', 'hmsync.sync.replicas'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_code_says_whether_it_shares_personal_and_cannot_lie(pair, device):
    a, _ = pair
    a.create_space("acme")
    own, team = a.invite().code, a.invite(space="acme").code
    assert own.startswith("hms1-device-") and team.startswith("hms1-team-")
    victim = device("victim")
    victim.add("private")
    disguised = invites.encode_code(replace(invites.decode_code(own), own_device=False))
    for code in (disguised, own.replace("-device-", "-team-")):
        with pytest.raises(BadInvite):
            victim.join(code)

    assert len(victim.join(team).recovery_key.split()) == 12
    assert recovery.current(victim._device.core).seed is None
    a.sync()
    assert texts(a) == []
