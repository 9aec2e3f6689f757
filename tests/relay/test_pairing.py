"""The mailbox, on each database and across nodes."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from hmsync.settings.sync import SyncSettings
from hmsync.sync.client import RelayClient
from hmsync.sync.errors import RelayRefused
from hmsync.sync.formats.keys import Keys
from hmsync.sync.transport.http import Http
from hmsync_protocol import pairing
from hmsync_protocol.pairing import Claim, End, Mailbox, Open, Read, Send
from hmsync_relay.pairing import PER_SPACE_MAX
from hmsync_relay.web.handlers import CLAIMS_AT_ONCE


@pytest.fixture
def caller(stack):
    http = Http(SyncSettings())
    stack.callback(http.close)

    def caller(relay, keys):
        client = RelayClient(http.post, relay.url, keys)
        return lambda step: client.call(pairing.ROUTE, pairing.Request(step), Mailbox)

    return caller


@pytest.fixture
def site(start, database_url, store, caller):
    """A member on one node, and strangers on another where the database allows it."""
    site = SimpleNamespace(now=time.time())
    site.relay = start(database_url=database_url, clock=lambda: site.now)
    other = site.relay
    if database_url:
        other = start("second", database_url=database_url, clock=lambda: site.now)
    store.connect(site.relay.url, token=site.relay.token)
    site.space = bytes.fromhex(store.spaces()[0].id)
    site.member = caller(site.relay, store._device.sync.replicas.own_keys())
    site.stranger = lambda seed: caller(other, Keys(bytes([seed]) * 32))
    return site


def test_one_of_many_claimants_gets_it_and_the_two_take_turns(site):
    number = site.member(Open(site.space, b"offer")).number
    strangers = [site.stranger(seed) for seed in range(6)]
    assert strangers[0](Read(number)).state == "gone"
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda stranger: stranger(Claim(number)), strangers))
    assert sorted(claim.message for claim in claims) == [b""] * 5 + [b"offer"]
    winner = strangers.pop([claim.state for claim in claims].index("open"))
    assert winner(Claim(number)).message == b"offer"  # a request that is repeated

    strangers[0](Send(number, 2, b"not its mailbox"))
    strangers[0](End(number, "stopped"))
    site.member(Send(number, 2, b"not its turn"))
    winner(Send(number, 2, b"answer"))
    winner(Send(number, 2, b"a second guess"))
    assert site.member(Read(number)) == Mailbox(number, "open", 2, b"answer")
    site.member(End(number, "wrong"))
    assert winner(Read(number)) == Mailbox(number, "wrong", 2)


def test_it_lasts_five_minutes_and_a_late_claim_has_time_to_finish(site):
    unclaimed, late = (site.member(Open(site.space, b"offer")).number for _ in range(2))
    joiner = site.stranger(1)
    site.now += pairing.LIFE_SECONDS - 1
    assert joiner(Claim(late)).state == "open"
    site.now += 1
    assert joiner(Claim(unclaimed)).state == site.member(Read(unclaimed)).state == "gone"
    assert site.member(Read(late)).state == "open"
    site.now += pairing.CLAIMED_SECONDS
    assert site.member(Read(late)).state == "gone"
    site.member(Open(site.space, b"offer"))
    assert len(site.relay.sql("SELECT 1 FROM mailboxes")) == 1


def test_its_limits(site):
    def refusal(caller, step):
        with pytest.raises(RelayRefused) as refused:
            caller(step)
        return refused.value.code

    stranger = site.stranger(1)
    assert refusal(stranger, Open(site.space, b"")) == "not_member"
    too_long = bytes(pairing.MESSAGE_BYTES_MAX + 1)
    assert refusal(site.member, Open(site.space, too_long)) == "malformed"
    numbers = {site.member(Open(site.space, b"")).number for _ in range(PER_SPACE_MAX)}
    assert len(numbers) == PER_SPACE_MAX
    assert refusal(site.member, Open(site.space, b"")) == "rate"
    for _ in range(CLAIMS_AT_ONCE):
        stranger(Claim(0))
    assert refusal(site.stranger(2), Claim(numbers.pop())) == "rate"
