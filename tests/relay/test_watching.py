import asyncio

import aiohttp
import pytest

from hmsync_protocol import wire
from hmsync_protocol.messages import Changed, Watch
from hmsync_protocol.records import Remove
from hmsync_relay.web.options import Limits
from tests.support.protocol import Key, Team, heard, watching
from tests.support.relay import TOKEN


async def test_a_member_hears_of_each_change_until_it_is_removed(relay, founder, dial, team):
    member = team.add()
    founder.publish(team)
    async with watching(dial(relay.url, member).login(), team) as socket:
        assert await heard(socket) == (3, 0)
        founder.push(team, team.entry(b"chunk"))
        assert await heard(socket) == (3, 1)
        team.sign(team.founder, Remove(people=(member.person,)))
        founder.publish(team)
        assert await heard(socket) == (0, 0)


async def test_a_stranger_cannot_even_time_a_spaces_writes(relay, founder, dial, team):
    own = Team()
    stranger = dial(relay.url, own.founder).login()
    async with watching(stranger, team, own) as socket:
        assert [await heard(socket), await heard(socket)] == [(0, 0), (0, 0)]
        founder.push(team, team.entry(b"chunk"))
        stranger.publish(own, TOKEN)
        assert wire.decode(await socket.receive_bytes(), Changed) == Changed(own.id, 1, 0)


async def test_a_watch_replaces_the_one_before(start, found, team):
    founder, other = found(start().url), Team(team.founder)
    founder.publish(other, TOKEN)
    async with watching(founder, team) as socket:
        await heard(socket)
        await socket.send_bytes(wire.encode(Watch((other.id,))))
        await heard(socket)
        founder.push(team, team.entry(b"unwatched"))
        founder.push(other, other.entry(b"watched"))
        assert wire.decode(await socket.receive_bytes(), Changed) == Changed(other.id, 1, 1)


@pytest.mark.parametrize(
    ("frame", "code"), [(b"\xc1", 1008), (bytes(70_000), 1009)], ids=["junk", "large"]
)
async def test_a_bad_frame_closes_the_socket(start, dial, frame, code):
    async with watching(dial(start().url, Key()).login()) as socket:
        await socket.send_bytes(frame)
        assert (await socket.receive()).data == code


async def test_a_device_has_only_so_many_sockets(start, dial):
    client = dial(start(limits=Limits(device_sockets=1)).url, Key()).login()
    async with watching(client):
        with pytest.raises(aiohttp.WSServerHandshakeError) as refused:
            async with watching(client):
                pass
    assert refused.value.status == 429


async def test_a_socket_that_answers_no_ping_is_dropped(start, dial):
    client = dial(start(limits=Limits(ping_seconds=0.1)).url, Key()).login()
    async with watching(client, autoping=False) as socket, asyncio.timeout(20):
        assert [message.type async for message in socket] == [aiohttp.WSMsgType.PING]
