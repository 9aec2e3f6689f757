"""Proposals, racing decisions, and review and locks that a writer's client ignores."""

from unittest import mock

from hmsync.model.drafts import Draft
from hmsync.model.filters import OWNER
from hmsync.storage import restrictions
from hmsync.storage.reader import MemoryRef
from hmsync.sync.tables import proposals as table
from hmsync.sync.tables.restrictions import in_force
from hmsync.sync.team import policy, proposals
from tests.simulation.guarantees import Broken
from tests.simulation.steps import new_word
from tests.simulation.world import HONEST

_PROPOSED, _FORBIDDEN = "proposed-", "forbidden-"


def _word(world, prefix):
    word = prefix + new_word(world)
    world.history.words.add(word)
    return word


def propose(world, device):
    """Two members may then decide it, each before hearing of the other."""
    if not world.shared:
        return
    [origin] = device.core.writer.add([Draft(_word(world, _PROPOSED), "rule")], OWNER)
    with device.changing() as replica:
        proposals.propose_memory(replica, device.core.writer.state(origin))
    deciders = world.random.choices(world.devices, k=world.random.randint(0, 2))
    for each in (device, *deciders) if deciders else ():
        each.sync_with(HONEST)
    for each in deciders:
        decide(world, each)


def decide(world, device):
    with device.changing() as replica:
        pending = [filed for filed in table.listed(replica) if filed.status == "pending"]
        if not pending:
            return
        filed, choice = pending[-1], world.random.choice(["accept", "accept", "reject", "purge"])
        if choice == "accept":
            proposals.accept(replica, filed, None)
        else:
            proposals.reject(replica, filed)
    if choice == "purge":
        device.service.purge([MemoryRef(0, device.space, filed.id)])


def restrict(world, device):
    """An admin switches review or a lock. A writer who has heard of it writes all the same."""
    admin, memory = world.devices[0], world.devices[0].some_memory()
    if not world.shared:
        return
    subject = memory.id if memory and world.random.random() < 0.5 else restrictions.WHOLE_SPACE
    with admin.changing() as replica:
        on = subject not in in_force(replica)
        policy.switch(replica, subject, on=on)
        # As after a demotion, what writers did meanwhile is held.
        world.history.demoted.add("cy")
        world.history.demoted.add("dee")
    for each in (admin, device):
        each.sync_with(HONEST)
    with device.reading() as replica:
        is_bound = replica.role == "writer" and subject in in_force(replica)
    target = next((place for place in device.places() if place.id == subject), None)
    with mock.patch.object(restrictions, "check"):
        if is_bound and not subject:
            device.add(_word(world, _FORBIDDEN))
        elif is_bound and target:
            device.core.writer.change(target, fields={"title": _word(world, _FORBIDDEN)})


def proposals_agree(world, members):
    def view(device):
        with device.reading() as replica:
            filed = {
                (f.id, f.status, f.decision and f.decision.person)
                for f in table.listed(replica)
                if not f.is_erased
            }
            return filed, in_force(replica)

    for device in members[1:]:
        if view(device) != view(members[0]):
            raise Broken(2, f"{members[0]} and {device} differ on proposals or restrictions")


def restrictions_hold(world, members):
    """Unless an admin adopted the write, or the roster has changed under it."""
    changes = (
        "adopt",
        "change_role",
        "remove",
        "attack",
        "try_the_back_door",
        "end_user",
        "backup",
    )
    if any(change in step for step in world.history.steps for change in changes):
        return
    for device in members:
        for state in device.states().values():
            if _FORBIDDEN in f"{state.text}{state.title}":
                raise Broken(2, f"{device} applied a writer's edit in spite of a restriction")


WEIGHTS = {propose: 3, decide: 1, restrict: 2}
CHECKS = [proposals_agree, restrictions_hold]
