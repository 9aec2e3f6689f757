"""Purges of what others wrote into, restoring, and end users' memories under racing removals."""

from hmsync.model.drafts import Changes, Draft
from hmsync.model.edits import Edit
from hmsync.model.filters import Scope
from hmsync.sync.spaces import membership
from tests.simulation.guarantees import Broken
from tests.simulation.steps import new_word
from tests.simulation.world import HONEST, Write

PAT = Scope("pat")


def _colleague(world, device):
    others = [each for each in world.devices if each.person != device.person]
    return world.random.choice(others) if others else None


def _pass_on(writer, reader, memory):
    """Returns the memory as the reader has it, if it got there."""
    for device in (writer, reader):
        device.sync_with(HONEST)
    return next((place for place in reader.places() if place.id == memory), None)


def _write(world, device, write):
    word = new_word(world)
    memory = write(word)
    world.history.writes.append(Write(word, memory, device))
    return memory


def purge_a_stub(world, device):
    """Another member has written into it, which its creator may or may not have seen."""
    if not (other := _colleague(world, device)):
        return
    id = _write(world, device, lambda word: device.add(word).id)
    if not (stub := _pass_on(device, other, id)):
        return
    _write(world, other, lambda word: (other.core.writer.edit(stub, Changes(text=word)), id)[1])
    if world.random.random() < 0.5:
        _pass_on(other, device, id)
    device.service.purge([place for place in device.places() if place.id == id])
    world.history.purges.append((id, device))
    _pass_on(device, other, id)
    roles = {other.roster.role(each.key) for each in (device, other)}
    undisputed = roles <= {"writer", "admin"} and not world.history.demoted
    lost = id not in [memory.id for memory in other.service.restorable()]
    if undisputed and lost and other.core.ledger.is_purged(other.space, id):
        raise Broken(1, f"{other} cannot restore what it wrote into {id}")
    if world.random.random() < 0.5:
        restore(world, other)


def restore(world, device):
    before = device.states()
    for memory in device.service.restorable()[:1]:
        device.service.restore_purged(memory.id)
    for id, state in device.states().items():
        if id not in before:
            world.history.copies.add(id)
            world.history.creators.setdefault(id, set()).add(device.person)
            world.history.words.add("")  # between rival versions
            world.history.writes += [Write(word, id, device) for word in state.text.split()]
            if state.derived_from:
                world.history.sources[id] = state.derived_from[0]


def serve_an_end_user(world, device):
    """A colleague edits the memory as 0.1.0 does, while an admin may be removing its creator."""
    admin, other = world.devices[0], _colleague(world, device)
    name = device.core.spaces.get(device.space).name
    if not other:
        return
    add = device.core.writer.add
    id = _write(world, device, lambda word: add([Draft(text=word, space=name)], PAT)[0].id)
    world.history.users[id] = PAT.user
    if not _pass_on(device, other, id):
        return

    def edit(word):
        core = other.core
        with core.ledger.batch() as sql:
            change = Edit(memory=id, time=core.now(), nonce=word.encode(), fields={"text": word})
            core.ledger.write(sql, core.spaces.get(other.space), change)
        return id

    _write(world, other, edit)
    if device.person != admin.person and world.random.random() < 0.5:
        with admin.changing() as replica:
            if device.key in replica.roster.current:
                membership.remove_member(replica, replica.person_of(device.key))


def memories_stay_their_users(world, members):
    for device in members:
        for id, state in device.states().items():
            if id not in world.history.copies and state.user != world.history.users.get(id, ""):
                raise Broken(2, f"on {device}, {id} belongs to {state.user or 'the owner'}")


WEIGHTS = {purge_a_stub: 3, restore: 1, serve_an_end_user: 3}
CHECKS = [memories_stay_their_users]
