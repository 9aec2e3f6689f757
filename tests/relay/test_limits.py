"""Refusals are quick and clear, and fall only on the client that earned them."""

import asyncio
import os
import socket

import pytest

from hmsync_protocol import limits, messages, wire
from hmsync_protocol.messages import Cursor, Refusal, SpaceRequest, SyncRequest
from hmsync_relay.errors import Refused
from hmsync_relay.web.fairness import Client, Fairness, Turns
from hmsync_relay.web.options import Limits
from tests.support.protocol import Key, codes
from tests.support.relay import eventually


def refusal(response):
    return response.status, wire.decode(response.data, Refusal).code


def admitted(fairness, address, key):
    for count in range(1000):
        try:
            fairness.admit(Client(address, key))
        except Refused:
            return count
    raise AssertionError("never refused")


def test_a_device_gets_its_burst_and_then_its_rate():
    now = [0.0]
    fairness = Fairness(Limits(device_rate=4), lambda: now[0])
    assert admitted(fairness, "office", b"greedy") == 41
    now[0] += 2
    assert admitted(fairness, "office", b"greedy") == 8
    assert admitted(fairness, "office", b"colleague") == 41


def test_new_keys_do_not_get_an_address_more():
    fairness = Fairness(Limits(device_rate=4, address_rate=8), lambda: 0.0)
    assert sum(admitted(fairness, "flood", bytes([key])) for key in range(50)) == 81
    assert admitted(fairness, "elsewhere", b"key") == 41


@pytest.mark.parametrize(("others", "seconds"), [(0, 0), (9, 0.5), (49, 4.5), (500, 4.5)])
def test_a_costly_request_earns_a_rest_only_while_others_are_active(others, seconds):
    now = [0.0]
    turns = Turns(1000, lambda: now[0])
    for gone in range(100):
        turns.spend(("gone", gone), 1)
    now[0] += 2
    for other in range(others):
        turns.spend(other, 1)
    turns.spend("greedy", 100)
    assert turns.wait("greedy") == pytest.approx(seconds)
    assert not any(map(turns.wait, range(others)))


async def test_refusals_come_slower_only_to_a_client_that_piles_them_up(monkeypatch):
    def sleep(seconds, real=asyncio.sleep):
        pauses.append(round(seconds, 1))
        return real(0)

    fairness, pauses = Fairness(Limits(), lambda: 0.0), []
    monkeypatch.setattr(asyncio, "sleep", sleep)
    await asyncio.gather(*map(fairness.pause, [Client("flood")] * 30 + [Client("polite")]))
    assert (pauses[:2], pauses[-2:]) == ([0.1, 0.2], [2, 0.1])


def test_a_stalled_upload_does_not_hold_up_its_devices_other_requests(start, found, team):
    relay = start()
    stalled, founder = found(relay.url), found(relay.url)
    headers = {"Content-Length": "100", "Authorization": f"Bearer {stalled.session}"}
    stalled.connection.request("POST", messages.SYNC, b"partial", headers)
    assert codes(founder.push(team, team.entry(b"chunk"))) == []


@pytest.mark.parametrize("logged_in", [True, False])
def test_a_flood_is_told_when_to_return_while_others_carry_on(start, found, dial, team, logged_in):
    relay = start(limits=Limits(device_rate=2))
    founder, flooder = found(relay.url), dial(relay.url, Key())
    if logged_in:
        flooder.login()
    responses = (flooder.send(messages.SPACES) for _ in range(500))
    response = next(r for r in responses if r.status == 429)
    assert (refusal(response), response.headers["Retry-After"]) == ((429, "rate"), "1")
    assert codes(founder.push(team, team.entry(b"chunk"))) == []


@pytest.mark.parametrize(
    ("route", "body", "expected"),
    [
        (messages.SYNC, bytes(limits.REQUEST_BYTES_MAX + 1), (413, "too_large")),
        (messages.SYNC, [bytes(100_000)] * 11, (413, "too_large")),
        (messages.LOGIN, bytes(5000), (413, "too_large")),
        (messages.SYNC, b"", (400, "malformed")),
        (messages.SYNC, b"\x81\xa1x" + b"\x91" * 900_000, (400, "malformed")),
        (messages.LOGIN, b"<html>", (400, "malformed")),
    ],
    ids=["large", "chunked", "large login", "empty", "nested", "html"],
)
def test_bad_bodies_are_refused(start, found, route, body, expected):
    assert refusal(found(start().url).send(route, body)) == expected


def test_a_connection_past_the_cap_is_told_so(start, found, dial):
    relay = start(limits=Limits(connections=1))
    founder = found(relay.url)
    assert refusal(dial(relay.url, Key()).send(messages.CHALLENGE)) == (503, "unavailable")
    founder.connection.close()
    eventually(lambda: dial(relay.url, Key()).send(messages.CHALLENGE).status == 200)


def test_a_connection_that_never_finishes_its_headers_is_closed(start):
    relay = start(limits=Limits(idle_seconds=0.1))
    with socket.create_connection(("127.0.0.1", relay.port), timeout=20) as slow:
        slow.sendall(b"POST /v1/sync HTTP/1.1\r\n")
        assert slow.recv(1) == b""


def test_a_body_that_stalls_is_given_up_on(start, dial):
    client = dial(start(limits=Limits(transfer_seconds=0.1)).url, Key())
    client.headers["Content-Length"] = "100"
    assert refusal(client.send(messages.LOGIN, b"partial")) == (400, "malformed")


def test_a_reader_that_stalls_is_cut_off(start, found, dial, team):
    relay = start(limits=Limits(transfer_seconds=1))
    founder = found(relay.url)
    for _ in range(3):
        founder.push(team, team.entry(os.urandom(700_000)))
    body = wire.encode(SyncRequest((SpaceRequest(team.id, entry_cursor=Cursor()),)))
    head = f"POST /v1/sync HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer {founder.session}\r\n"
    with socket.create_connection(("127.0.0.1", relay.port)) as stalled:
        # More replies than the kernel's buffers hold.
        stalled.sendall((f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body) * 10)
        eventually(lambda: b'status="499"' in founder.send("/metrics", method="GET").data)
    assert codes(founder.push(team, team.entry(b"chunk"))) == []
