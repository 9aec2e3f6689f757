"""Who may create, read and write a space, on each back end."""

import pytest
from msgspec.structs import replace

from hmsync_protocol import messages
from hmsync_protocol.messages import Cursor, InviteBlob, SpaceList
from hmsync_protocol.records import Enrol, Join, Remove
from tests.support.protocol import Key, Team, codes
from tests.support.relay import TOKEN, eventually

EVERYTHING = {"roster_cursor": Cursor(), "entry_cursor": Cursor()}


@pytest.fixture
def as_key(relay, dial):
    return lambda key: dial(relay.url, key).login()


def test_creating_a_space_takes_the_token_and_the_first_record(relay, as_key, team):
    client = as_key(team.founder)
    assert codes(client.publish(team)) == ["unknown_space"]
    assert codes(client.publish(team, "wrong")) == ["token"]
    assert codes(client.sync(team, token=TOKEN, records=Team().items)) == ["roster"]
    assert relay.sql("SELECT id FROM spaces") == []
    assert codes(client.publish(team, f" {TOKEN}\n")) == []


def test_a_stranger_neither_reads_nor_writes(relay, founder, as_key, team):
    founder.push(team, team.entry(b"private"))
    stranger = Key()
    own_space = Team(stranger)
    client = as_key(stranger)
    client.publish(own_space, TOKEN)
    held = relay.items()
    entry = team.entry(b"signed by a member")
    enrolment = team.sign(stranger, Enrol(stranger.identity))
    reply = client.push(team, entry, records=(enrolment.item,), token=TOKEN, **EVERYTHING)
    assert codes(reply) == ["not_member", "roster"]
    assert (reply.roster, reply.entries, relay.items()) == (None, None, held)
    assert client.call(messages.SPACES, None, SpaceList).spaces == (own_space.id,)


def test_a_reader_reads_and_passes_entries_on_but_adds_none(founder, as_key, team):
    reader = team.add("reader")
    founder.publish(team)
    client, passed_on = as_key(reader), team.entry(b"the founder's")
    assert codes(client.push(team, team.entry(b"own", by=reader), passed_on)) == ["forbidden"]
    assert [place.id for place in client.pull(team)[0]] == [passed_on.id]


def test_a_removed_device_learns_of_its_removal_and_nothing_later(founder, as_key, team):
    leaver = team.add()
    founder.publish(team)
    client = as_key(leaver)
    assert client.call(messages.SPACES, None, SpaceList).spaces == (team.id,)
    removal = team.sign(team.founder, Remove(keys=(leaver.public,)))
    team.add()
    founder.publish(team)
    comeback = team.sign(leaver, Enrol(Key().identity), after=team.records[2])
    reply = client.push(
        team, team.entry(b"late", by=leaver), records=(comeback.item,), **EVERYTHING
    )
    assert codes(reply) == ["removed", "forbidden"]
    assert (reply.roster.items[-1].id, reply.roster.length, reply.entries) == (removal.id, 4, None)
    assert founder.pull(team)[0] == []
    assert client.call(messages.SPACES, None, SpaceList).spaces == ()


def test_an_invite_gives_its_keys_once(relay, founder, as_key, team):
    newcomer = Key()
    invite = team.invite(newcomer.person)
    founder.sync(team, records=team.items, invites=(InviteBlob(invite.public, b"sealed keys"),))
    invited = as_key(invite)
    reply = invited.sync(team, **EVERYTHING)
    assert (reply.invite, reply.roster.length, reply.entries) == (b"sealed keys", 2, None)
    assert codes(invited.push(team, team.entry(b"chunk"))) == ["not_member"]

    before_joining = team.records[-1]
    team.sign(invite, Join(newcomer.identity))
    assert codes(as_key(newcomer).publish(team)) == []
    rival = team.sign(invite, Join(Key().identity), after=before_joining)
    reply = invited.sync(team, records=(rival.item,), **EVERYTHING)
    assert (codes(reply), reply.invite, reply.roster) == (["removed", "forbidden"], b"", None)
    assert relay.sql("SELECT key FROM invites") == []


def test_only_the_inviter_supplies_an_invites_keys(founder, as_key, team):
    colleague = team.add()
    blob = InviteBlob(team.invite(Key().person).public, b"not the keys")
    founder.publish(team)
    unknown = replace(blob, key=Key().public)
    assert codes(as_key(colleague).sync(team, invites=(blob, unknown))) == ["forbidden", "roster"]


def test_an_expired_invite_is_refused_and_deleted(start, database_url, found, dial, team):
    now = [1000]
    relay = start(database_url=database_url, clock=lambda: now[0])
    invite = team.invite(Key().person, expires=2000)
    found(relay.url).sync(team, invites=(InviteBlob(invite.public, b"sealed keys"),))
    now[0] = 2000
    team.sign(invite, Join(Key().identity))
    reply = dial(relay.restart().url, invite).login().sync(team, records=team.items[-1:])
    assert (codes(reply), reply.invite) == (["removed", "forbidden"], b"")
    eventually(lambda: not relay.sql("SELECT key FROM invites"))


def test_a_full_roster_still_takes_an_admins_removal(founder, as_key, team, monkeypatch):
    flooder = team.add()
    founder.publish(team)
    monkeypatch.setattr("hmsync_protocol.limits.ROSTER_RECORDS_MAX", 3)
    excess = team.sign(flooder, Enrol(Key().identity))
    assert codes(as_key(flooder).sync(team, records=(excess.item,))) == ["quota"]
    removal = team.sign(team.founder, Remove(people=(flooder.person,)), after=team.records[2])
    assert codes(founder.sync(team, records=(removal.item,))) == []


def test_an_admin_cannot_make_the_roster_too_costly_to_resolve(founder, as_key, team, monkeypatch):
    admin = team.add("admin")
    founder.publish(team)
    monkeypatch.setattr("hmsync_relay.admission.ROSTER_EFFORT_MAX", 25)
    client, fork = as_key(admin), team.records[-1]
    races = tuple(team.sign(admin, Remove(keys=(Key().public,)), fork).item for _ in range(10))
    assert codes(client.sync(team, records=races)) == ["quota"] * 10
    assert codes(client.sync(team, records=races[:5])) == []
