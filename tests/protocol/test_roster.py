"""The roster's rules, one situation at a time. A record signed `after` another saw no more."""

import pytest

from hmsync_protocol.records import (
    Enrol,
    HandOver,
    Invite,
    Join,
    NewKey,
    Remove,
    SetRecovery,
    SetRole,
    ShareKeys,
    Wrap,
)
from hmsync_protocol.roster import Roster
from tests.support.protocol import FAR_FUTURE, Key, Team


@pytest.fixture(params=range(2))
def team(request):
    """Keys are random, so repeats try each race with its records' ids in other orders."""
    return Team()


def roles(team, *keys):
    roster = team.roster
    return [roster.role(key.public) for key in keys]


def enrol(team, by, after=None):
    key = Key()
    team.sign(by, Enrol(key.identity), after)
    return key


def test_a_record_waits_for_its_parents_and_a_strangers_never_gets_in(team):
    writer, stranger = team.add(), Key()
    found, _, join = team.records
    assert list(Roster([join, found]).records) == [found.id]
    forged = team.sign(stranger, Enrol(Key().identity))
    assert forged.id not in team.roster.records
    assert roles(team, team.founder, team.recovery, writer) == ["admin", "admin", "writer"]


def test_only_admins_change_other_people(team):
    writer, colleague, invite, friend = team.add(), team.add("reader"), Key(), Key()
    team.sign(writer, SetRole(writer.person, "admin"))
    team.sign(writer, Remove(people=(colleague.person,)))
    team.sign(writer, Remove(keys=(colleague.public,)))
    team.sign(writer, Invite(invite.public, friend.person, "reader", FAR_FUTURE))
    team.sign(invite, Join(friend.identity))
    assert roles(team, writer, colleague, friend) == ["writer", "reader", None]


def test_an_invite_never_raises_a_role_or_takes_over_a_person(team):
    reader, own_device, impostor = team.add("reader"), Key(), Key()
    team.sign(team.invite(reader.person, "admin", by=reader), Join(own_device.identity))
    team.sign(team.invite(reader.person, "reader"), Join(impostor.identity))
    assert roles(team, own_device, impostor) == ["reader", None]


def test_people_manage_their_own_devices_and_a_removed_key_stays_out(team):
    phone = team.add("reader")
    laptop = enrol(team, phone)
    team.sign(laptop, Remove(keys=(phone.public,)))
    team.sign(laptop, Enrol(phone.identity))
    team.sign(team.invite(Key().person), Join(phone.identity))
    assert roles(team, phone, laptop) == [None, "reader"]


def test_a_removal_voids_what_its_target_did_unseen(team):
    stolen = enrol(team, team.founder)
    fork = team.records[-1]
    team.sign(team.founder, Remove(keys=(stolen.public,)))
    accomplice = enrol(team, stolen, after=fork)
    team.sign(accomplice, Remove(keys=(team.founder.public,)), after=team.records[-1])
    assert roles(team, team.founder, stolen, accomplice) == ["admin", None, None]


def test_of_two_admins_who_remove_each_other_the_senior_stays(team):
    senior, junior = team.add("admin"), team.add("admin")
    fork = team.records[-1]
    team.sign(junior, Remove(people=(senior.person,)), fork)
    assert roles(team, senior, junior) == [None, "admin"]
    team.sign(senior, Remove(people=(junior.person,)), fork)
    assert roles(team, senior, junior) == ["admin", None]


def test_a_countersigned_removal_of_a_senior_is_final(team):
    senior, junior = team.add("admin"), team.add("admin")
    fork = team.records[-1]
    team.sign(junior, Remove(people=(senior.person,)))
    team.sign(team.founder, Remove(people=(senior.person,)))
    team.sign(senior, Remove(people=(junior.person,)), fork)
    assert roles(team, senior, junior) == [None, "admin"]


def test_a_senior_outside_the_quarrel_does_not_decide_it_by_accident(team):
    senior, junior, bystander = team.add("admin"), team.add("admin"), team.add()
    fork = team.records[-1]
    team.sign(senior, Remove(people=(junior.person,)), fork)
    team.sign(junior, Remove(people=(bystander.person,)), fork)
    assert roles(team, senior, junior, bystander) == ["admin", None, "writer"]


def test_the_recovery_key_beats_a_stolen_first_device(team):
    fork, thiefs_words = team.records[-1], Key()
    replaced = team.sign(team.founder, SetRecovery(thiefs_words.identity))
    team.sign(thiefs_words, Remove(keys=(team.recovery.public,)), replaced)
    new = enrol(team, team.recovery, after=fork)
    team.sign(team.recovery, Remove(keys=(team.founder.public,)), team.records[-1])
    assert roles(team, team.recovery, new, team.founder, thiefs_words) == [
        "admin",
        "admin",
        None,
        None,
    ]


def test_words_replaced_with_the_old_words_cannot_come_back(team):
    fork, words = team.records[-1], Key()
    team.sign(team.recovery, SetRecovery(words.identity))
    team.sign(words, Remove(keys=(team.recovery.public,)))
    team.sign(team.recovery, Remove(keys=(team.founder.public,)), fork)
    assert roles(team, team.recovery, words, team.founder) == [None, "admin", "admin"]


def test_the_top_rank_can_be_handed_over_but_not_taken(team):
    heirs_words = Key()
    heir = team.add("admin", heirs_words)
    team.sign(heirs_words, HandOver(heir.person))
    seniority = team.roster.membership.seniority
    assert seniority(team.founder.public) < seniority(heir.public)
    fork = team.sign(team.recovery, HandOver(heir.person))
    team.sign(team.founder, Remove(people=(heir.person,)), fork)
    team.sign(heir, Remove(people=(team.founder.person,)), fork)
    assert roles(team, team.founder, heir) == [None, "admin"]


def test_a_join_that_a_member_has_built_on_voids_a_later_rival(team):
    first, rival = Key(), Key()
    invite = team.invite(first.person)
    fork = team.records[-1]
    team.sign(invite, Join(first.identity))
    team.sign(team.founder, NewKey(bytes(32), ()))
    team.sign(invite, Join(rival.identity), fork)
    team.sign(rival, Remove(keys=(Key().public,)), team.records[-1])
    assert roles(team, first, rival) == ["writer", None]


def test_an_invite_goes_with_its_inviter(team):
    admin, guest = team.add("admin"), Key()
    invite = team.invite(guest.person, by=admin)
    fork = team.records[-1]
    team.sign(team.founder, SetRole(admin.person, "writer"))
    team.sign(invite, Join(guest.identity), fork)
    assert roles(team, guest) == [None]


def test_entries_keep_their_authority_only_if_a_removal_or_demotion_accepts_them(team):
    member = team.add("reader")
    as_reader = team.entry(by=member).header
    team.sign(team.founder, SetRole(member.person, "writer"))
    as_writer = team.entry(by=member).header
    assert [team.roster.authority(h, lambda _: False) for h in (as_reader, as_writer)] == [
        None,
        "writer",
    ]
    for cut in (SetRole(member.person, "reader"), Remove(people=(member.person,))):
        team.sign(team.founder, cut)
        assert team.roster.authority(as_writer, lambda _: True) == "writer"
        assert team.roster.authority(as_writer, lambda _: False) is None


def test_no_key_that_a_removed_device_may_hold_is_written_under(team):
    leaver, stays = team.add(), team.add()
    old, racing, fresh = (bytes([n]) * 32 for n in range(3))
    fork = team.sign(team.founder, NewKey(old, ()))
    assert team.roster.writing_keys == [old]
    team.sign(team.founder, Remove(people=(leaver.person,)))
    team.sign(stays, NewKey(racing, ()), fork)
    team.sign(stays, NewKey(old, ()))
    assert team.roster.writing_keys == []
    team.sign(stays, NewKey(fresh, ()))
    assert team.roster.writing_keys == [fresh]
    team.sign(stays, ShareKeys((Wrap(leaver.public, (fresh,), b""),)))
    assert team.roster.writing_keys == []


def test_a_stolen_device_cannot_hand_itself_a_rank_above_the_words(team):
    fork = team.records[-1]
    team.sign(team.founder, HandOver(team.founder.person))
    team.sign(team.founder, Remove(keys=(team.recovery.public,)))
    team.sign(team.recovery, Remove(keys=(team.founder.public,)), fork)
    assert roles(team, team.recovery, team.founder) == ["admin", None]


def test_backdated_records_do_not_shift_seniority(team):
    writer = team.add()
    early = team.records[-1]
    senior, junior = team.add("admin"), team.add("admin")
    promoted = team.records[-1]
    for _ in range(10):
        enrol(team, writer, after=early)
    team.sign(senior, Remove(people=(junior.person,)))
    team.sign(junior, Remove(people=(senior.person,)), promoted)
    assert roles(team, senior, junior) == ["admin", None]
