import os
import random
from concurrent.futures import ThreadPoolExecutor

from hmsync_protocol import messages
from hmsync_protocol.messages import InviteBlob, SpaceRequest, SyncReply, SyncRequest
from hmsync_protocol.records import Enrol, Remove, SetRole
from hmsync_relay import erasing
from hmsync_relay.errors import DatabaseUnavailable
from hmsync_relay.storage.places import PLACE_BYTES
from tests.support.protocol import Key, Team, codes
from tests.support.relay import TOKEN, eventually


def test_erased_chunks_go_and_never_return(relay, founder, team):
    entry, late = team.entry(b"purged", b"kept"), team.entry(b"kept", b"purged")
    founder.push(team, entry)
    founder.push(team, team.entry(erases=[(entry, (0,)), (late, (1,))]))
    assert codes(founder.push(team, entry, late)) == []
    items = relay.items()
    assert (items[entry.id].chunks, items[late.id].chunks) == ((b"", b"kept"), (b"kept", b""))
    assert relay.sql("SELECT used FROM spaces") == [
        (sum(item.size + PLACE_BYTES for item in items.values()),)
    ]


def test_later_erasures_add_to_earlier_ones(relay, founder, team):
    entry = team.entry(*[b"chunk"] * 512)
    founder.push(team, team.entry(erases=[(entry, (0, 0))]))
    founder.push(team, team.entry(erases=[(entry, (511,))]))
    founder.push(team, entry)
    assert relay.items()[entry.id].chunks == (b"", *[b"chunk"] * 510, b"")


def test_erased_chunks_have_left_sqlites_files_when_the_purge_is_acknowledged(start, found, team):
    relay = start()
    founder = found(relay.url)
    small, large = os.urandom(100), os.urandom(50_000)
    entries = [team.entry(small), team.entry(large)]
    founder.push(team, *entries)
    assert small in relay.stored_bytes()
    founder.push(team, team.entry(erases=[(entry, (0,)) for entry in entries]))
    files = relay.stored_bytes()
    assert not any(
        piece in files for piece in (small, large[:32], large[20_000:20_032], large[-32:])
    )


def test_rows_that_sqlite_has_moved_leave_no_copy_behind(start, found, team):
    relay, chance = start(), random.Random(1)
    founder = found(relay.url)
    entries = [team.entry(chance.randbytes(chance.randrange(100, 1500))) for _ in range(600)]
    for half in (entries[:300], entries[300:]):
        founder.push(team, *half)
    chance.shuffle(entries)
    for at in range(0, len(entries), 20):
        founder.push(team, team.entry(erases=[(entry, (0,)) for entry in entries[at : at + 20]]))
    files = relay.stored_bytes()
    chunks = [entry.item.chunks[0] for entry in entries]
    assert sum(chunk[:16] in files or chunk[-16:] in files for chunk in chunks) == 0


def test_others_write_while_a_large_purge_is_under_way(relay, founder, dial, team, monkeypatch):
    async def step_until_the_other_has_written(transaction, space):
        steps.append(space.entries.position)
        return space.entries.position < len(entries) + 2 or await step(transaction, space)

    steps, step, other = [], erasing._step, dial(relay.url, team.add()).login()
    entries = [team.entry(b"chunk") for _ in range(3 * erasing.ENTRIES_PER_STEP)]
    founder.push(team, *entries, records=team.items)
    monkeypatch.setattr(erasing, "_step", step_until_the_other_has_written)
    with ThreadPoolExecutor(1) as thread:
        purge = team.entry(erases=[(entry, (0,)) for entry in entries])
        purged = thread.submit(founder.push, team, purge)
        eventually(lambda: steps)
        assert not purged.done()
        assert codes(other.push(team, team.entry(b"meanwhile"))) == []
        assert codes(purged.result()) == []
    assert steps.count(len(entries) + 2) >= 3
    assert [item.chunks for item in relay.items().values()].count((b"",)) == len(entries)


def test_an_interrupted_purge_is_not_acknowledged_and_is_finished_later(
    relay, founder, team, monkeypatch
):
    async def one_step(transaction, space):
        if not steps:
            raise DatabaseUnavailable("The disk has gone.", "Put it back.")
        return await steps.pop()(transaction, space)

    def erased():
        return [item.chunks for item in relay.items().values()].count((b"",))

    steps, entries = [erasing._step], [team.entry(bytes(300_000)) for _ in range(3)]
    founder.push(team, *entries)
    purge = team.entry(erases=[(entry, (0,)) for entry in entries])
    with monkeypatch.context() as failing:
        failing.setattr(erasing, "_step", one_step)
        request = SyncRequest((SpaceRequest(team.id, entries=(purge.item,)),))
        assert founder.call(messages.SYNC, request, SyncReply).code == "unavailable"
    assert erased() == 2
    relay.restart()
    eventually(lambda: erased() == 3)
    assert relay.sql("SELECT used FROM spaces") == [
        (sum(item.size + PLACE_BYTES for item in relay.items().values()),)
    ]


def test_only_a_spaces_writers_erase_from_it(relay, founder, dial, team):
    demoted, entry, unsent = team.add(), team.entry(b"kept"), team.entry(b"kept")
    second_key, removed = Key(), team.add()
    team.sign(demoted, Enrol(second_key.identity))
    backdated = [
        team.entry(by=key, erases=[(entry, (0,))]) for key in (demoted, second_key, removed)
    ]
    team.sign(team.founder, SetRole(demoted.person, "reader"))
    team.sign(team.founder, Remove(people=(removed.person,)))
    founder.push(team, entry, records=team.items)
    client = dial(relay.url, demoted).login()
    client.push(team, *backdated)
    founder.push(team, *backdated)
    elsewhere = Team(demoted)
    client.publish(elsewhere, TOKEN)
    client.push(elsewhere, elsewhere.entry(erases=[(entry, (0,)), (unsent, (0,))]))
    founder.push(team, unsent)
    assert [relay.items()[e.id].chunks for e in (entry, unsent)] == [(b"kept",)] * 2


def test_a_quota_refuses_what_does_not_fit_until_it_is_raised(relay, founder, team):
    relay.set_quota(5000)
    large, small = team.entry(bytes(5000)), team.entry(b"fits")
    reply = founder.push(team, large, small)
    assert [(r.id, r.refusal.code) for r in reply.rejected] == [(large.id, "quota")]
    assert "quota is 5,000" in reply.rejected[0].refusal.message
    relay.set_quota(50_000)
    assert codes(founder.push(team, large)) == []


def test_a_full_space_can_still_purge_and_remove(relay, founder, team):
    leaver, entry = team.add(), team.entry(b"chunk")
    founder.push(team, entry, records=team.items)
    relay.set_quota(0)
    team.sign(team.founder, Remove(people=(leaver.person,)))
    purge = team.entry(erases=[(entry, (0,))])
    assert codes(founder.push(team, entry, purge, records=team.items)) == []
    assert relay.items()[entry.id].chunks == (b"",)


def test_the_headroom_has_an_end_too(relay, founder, team, monkeypatch):
    invite = team.invite(Key().person)
    founder.publish(team)
    monkeypatch.setattr("hmsync_relay.writing.HEADROOM_BYTES", 0)
    relay.set_quota(0)
    held = relay.items()
    assert codes(founder.sync(team, invites=(InviteBlob(invite.public, b"keys"),))) == ["quota"]
    team.sign(team.founder, Enrol(Key().identity))
    assert codes(founder.publish(team)) == ["quota"]
    assert relay.items() == held
