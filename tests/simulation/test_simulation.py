import pytest

from hmsync.model.drafts import Draft
from hmsync.model.filters import OWNER
from hmsync.sync import alerts
from hmsync.sync.tables import chunks
from hmsync.sync.team import proposals
from hmsync_protocol import records
from hmsync_protocol.roster import Roster
from tests.simulation import guarantees, steps, steps_purging, steps_review
from tests.simulation.devices import repeatable_wraps
from tests.simulation.guarantees import Broken
from tests.simulation.run import simulate
from tests.simulation.stories import sync
from tests.simulation.world import HONEST, World


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    repeatable_wraps(monkeypatch.setattr)


@pytest.mark.parametrize("seed", [*range(40), 6236, 7380, 7477])
def test_the_guarantees_hold(seed):
    simulate(seed)


def test_a_seed_replays_byte_for_byte():
    first, second = (simulate(7).relays[HONEST].items() for _ in range(2))
    assert first == second


def keep_the_old_key(patch):
    def any_key(roster):
        actions = (record.action for record in roster.records.values())
        return [action.key for action in actions if isinstance(action, records.NewKey)]

    patch(Roster, "writing_keys", property(any_key))


def never_tell_relays_to_erase(patch):
    patch(chunks, "pending_erasures", lambda replica: [])


def trust_a_relay_to_keep_things(patch):
    patch("hmsync.sync.tables.relay_state.queue_everything", lambda replica, link: None)


@pytest.mark.parametrize(
    ("break_a_rule", "guarantees"),
    [
        (keep_the_old_key, {5}),
        (never_tell_relays_to_erase, {6}),
        (trust_a_relay_to_keep_things, {1, 2, 4}),
    ],
)
def test_a_broken_rule_is_caught_and_its_seed_is_printed(monkeypatch, break_a_rule, guarantees):
    for seed in range(8):
        World.opened(seed)  # the openings are shared, so not made broken
    break_a_rule(monkeypatch.setattr)
    with pytest.raises(Broken) as caught:
        for seed in range(200):
            simulate(seed)
    assert caught.value.guarantee in guarantees
    assert f"Seed {seed}." in caught.value.__notes__[0]


@pytest.mark.parametrize("how", ["accept", "restore"])
def test_a_writers_purge_that_meets_a_second_creator_must_be_told(company, monkeypatch, how):
    world, ada, bob, cy = company
    if how == "accept":
        [origin] = ada.core.writer.add([Draft(steps.new_word(world), "rule")], OWNER)
        with ada.changing() as replica:
            proposals.propose_memory(replica, ada.core.writer.state(origin))
    else:
        ada.add(steps.new_word(world))
        for each in (bob, cy):
            sync(ada, each)
            each.core.writer.change(each.some_memory(), fields={"title": each.name})
        sync(bob, cy, ada)
        ada.service.purge(ada.places())
    sync(ada, bob, cy)
    monkeypatch.setattr(world.random, "choice", lambda options: options[0])
    for each in (bob, cy):
        (steps_review.decide if how == "accept" else steps_purging.restore)(world, each)
    steps.purge(world, cy)
    sync(cy, bob, ada)
    guarantees.check(world, world.devices)
    alerts.withdraw(cy.core, b"undone purges " + world.space_id)
    with pytest.raises(Broken, match="was not told"):
        guarantees.check(world, world.devices)
