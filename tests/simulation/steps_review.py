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


def propose(world, device):
    """Two members may then decide it, each before hearing of the other."""
    if not world.shared:
        return
    [origin] = device.core.writer.add([Draft(new_word(world), "rule")], OWNER)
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
            written = proposals.accept(replica, filed, None)
            world.history.creators.setdefault(written.id, set()).add(device.person)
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
        world.history.demoted.update(("cy", "dee"))
    admin.sync_with(HONEST)
    for writer in world.devices:
        _write_regardless(world, writer, admin, subject)


def _write_regardless(world, writer, admin, subject):
    def binds(device):
        with device.reading() as replica:
            return replica.roster.role(writer.key) == "writer" and subject in in_force(replica)

    if admin.roster.role(writer.key) != "writer":
        return
    writer.sync_with(HONEST)
    target = next((place for place in writer.places() if place.id == subject), None)
    if not binds(writer) or (subject and not target):
        return
    word = new_word(world)
    with mock.patch.object(restrictions, "check"):
        if target:
            writer.core.writer.change(target, fields={"title": word})
        else:
            writer.add(word)
    for device in (writer, admin):
        device.sync_with(HONEST)
    if binds(admin) and any(word in (s.text, s.title) for s in admin.states().values()):
        raise Broken(2, f"{admin} applied an edit of {writer} in spite of a restriction")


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


WEIGHTS = {propose: 3, decide: 1, restrict: 2}
CHECKS = [proposals_agree]
