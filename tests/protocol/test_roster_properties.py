"""What must hold of any history of records, however its members race or misbehave."""

import random

import pytest

from hmsync_protocol.records import (
    ROLES,
    Enrol,
    HandOver,
    Invite,
    Join,
    NewKey,
    Remove,
    SetRecovery,
    SetRole,
)
from hmsync_protocol.roster import Roster
from tests.support.protocol import FAR_FUTURE, Key, Team

SEEDS = range(20)


class History:
    """Any key may sign anything, on top of any earlier records. The founder's words stay safe."""

    def __init__(self, seed, steps=25):
        self.random = random.Random(seed)
        self.keys, self.invites = [], []
        self.team = Team(self._key(), Key("the founder's words"))
        self.people = [self.team.founder.person]
        for role in ("admin", "admin", "writer"):
            self.team.sign(self.team.founder, self._invite(role))
            self.team.sign(self.invites[-1], Join(self._key().identity))
        for _ in range(steps):
            self.step()

    def step(self):
        pick = self.random.choice
        if self.random.random() < 0.15:
            author, action = pick(self.invites), Join(self._key().identity)
        else:
            author, action = pick(self.keys), self._action()
        after = pick(self.team.records[6:]) if self.random.random() < 0.5 else None
        return self.team.sign(author, action, after)

    def _action(self):
        pick = self.random.choice
        return pick(
            [
                lambda: Enrol(self._key().identity),
                lambda: Enrol(pick(self.keys).identity),
                lambda: self._invite(pick(ROLES)),
                lambda: Remove(keys=(pick(self.keys).public,)),
                lambda: Remove(people=(pick(self.people),)),
                lambda: SetRole(pick(self.people), pick(ROLES)),
                lambda: HandOver(pick(self.people)),
                lambda: SetRecovery(self._key().identity),
                lambda: NewKey(self.random.randbytes(32), ()),
            ]
        )()

    def _key(self):
        self.keys.append(Key(str(self.random.random())))
        return self.keys[-1]

    def _invite(self, role):
        self.invites.append(Key(str(self.random.random())))
        self.people.append(self.random.randbytes(16))
        return Invite(self.invites[-1].public, self.people[-1], role, FAR_FUTURE)


def standing(roster):
    return {key: roster.role(key) for key in roster.current}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_arrival_does_not_matter(seed):
    history = History(seed)
    expected = history.team.roster
    arriving = history.random.sample(history.team.records * 2, 2 * len(history.team.records))
    roster = Roster(arriving)
    assert roster.membership == expected.membership
    assert (roster.heads, roster.writing_keys) == (expected.heads, expected.writing_keys)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_record_that_has_seen_everything_reverses_nothing(seed):
    team = History(seed).team
    before = team.roster
    team.sign(team.recovery, Remove(keys=(Key("nobody").public,)))
    assert standing(team.roster) == standing(before)


@pytest.mark.parametrize("seed", SEEDS)
def test_whoever_the_founders_words_remove_can_never_undo_it(seed):
    history = History(seed, steps=0)
    team = history.team
    team.sign(team.recovery, Remove(keys=(team.founder.public,), people=tuple(history.people[1:])))
    for _ in range(25):
        history.step()
    assert standing(team.roster) == {team.recovery.public: "admin"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_writer_alone_changes_nobody_elses_standing(seed):
    history = History(seed, steps=0)
    team, others = history.team, history.keys[:-1]
    team.sign(team.founder, Remove(people=(history.people[1],)))
    before = team.roster
    history.invites = [history.invites[-1]]
    history.keys = [history.keys[-1]]
    for _ in range(25):
        history.step()
    after = team.roster
    assert [after.role(key.public) for key in others] == [before.role(key.public) for key in others]
    assert {after.role(key.public) for key in history.keys} <= {"writer", None}
