"""What can happen in one step. Each takes the world and the device that it happens to."""

from hmsync.model.drafts import Changes
from hmsync.sync.spaces import membership, review
from hmsync_protocol import records
from tests.simulation.attacks import ATTACKS
from tests.simulation.devices import Device
from tests.simulation.world import DAY, HONEST, URLS, Write

DEVICES_MAX = 4


def new_word(world):
    word = f"word{world.random.getrandbits(48):012x}"
    world.history.words.add(word)
    return word


def _acknowledge(world, device, word, memory):
    world.history.writes.append(Write(word, memory, device))
    if world.random.random() < 0.6:
        sync(world, device)


def add(world, device):
    word = new_word(world)
    _acknowledge(world, device, word, device.add(word).id)


def derive(world, device):
    """Keyed by its source, as sleep does it, so two devices can derive one memory."""
    if source := device.some_memory():
        word, known = new_word(world), {place.id for place in device.places()}
        id = device.add(word, key=f"from {source.id}", derived_from=(source.id,)).id
        if id not in known:
            world.history.creators.setdefault(id, set()).add(device.person)
        world.history.sources[id] = source.id
        _acknowledge(world, device, word, id)


def edit(world, device):
    if place := device.some_memory():
        lines, word = device.core.writer.state(place).text.split("\n"), new_word(world)
        at = world.random.randrange(len(lines) + 1)
        lines[at : at + world.random.randrange(2)] = [word]
        device.core.writer.edit(place, Changes(text="\n".join(lines)))
        _acknowledge(world, device, word, place.id)


def forget_or_restore(world, device):
    if place := device.some_memory():
        world.random.choice([device.core.writer.forget, device.core.writer.restore])(place)


def purge(world, device):
    if place := device.some_memory():
        try:
            device.service.purge([place])
        finally:  # a crash may come after the commit
            if device.core.ledger.is_purged(device.space, place.id):
                world.history.purges.append((place.id, device))


def sync(world, device):
    for url in world.random.sample(URLS, world.random.choice([1, 1, 2])):
        device.sync_with(url, current=world.random.random() < 0.2)


def remove(world, device):
    other = world.random.choice([each for each in world.devices if each.key != device.key])
    with device.changing() as replica:
        if other.key not in replica.roster.current:
            return
        if world.shared and other.person != device.person and world.random.random() < 0.6:
            membership.remove_member(replica, replica.person_of(other.key))
        else:
            words = world.words if device.person == "ada" and world.random.random() < 0.3 else None
            membership.remove_device(device.replicas, device.space, other.key, words)


def change_role(world, device):
    other = world.random.choice(world.devices)
    with device.changing() as replica:
        if world.shared and other.key in replica.roster.current:
            world.history.demoted.add(other.person)
            role = world.random.choice(records.ROLES)
            membership.set_role(replica, replica.person_of(other.key), role)


def adopt(world, device):
    with device.changing() as replica:
        for entry in review.held(replica)[:1]:
            review.adopt(replica, bytes.fromhex(entry.id))


def join(world, device):
    if len(world.devices) < DEVICES_MAX:
        role, person = ("writer", "dee") if world.shared else (None, "ada")
        world.enrol(device, "newcomer", person, role)


def join_after_purging(world, device):
    """A new laptop has made, and purged, memories whose ids the space uses too."""
    if len(world.devices) < DEVICES_MAX and not world.shared:
        laptop, key = world.blank("laptop", "ada"), f"import {world.random.random()}"
        word = new_word(world)
        _acknowledge(world, device, word, device.add(word, key=key).id)
        laptop.service.purge([laptop.add(word, key=key)])
        world.enrol(device, "laptop", "ada", None, laptop)


def clone(world, device):
    if len(world.devices) < DEVICES_MAX and device is not world.hostile:
        world.devices.append(Device(world, "clone", device.person, device.image(), device.space))


def crash(world, device):
    device.commits_left = world.random.randrange(6)
    world.random.choice([add, edit, purge, sync, sync, sync])(world, device)


def jump_clock(world, device):
    device.clock_offset = world.random.choice([0, 365 * DAY, -365 * DAY, 3600])


def partition(world, device):
    world.cut ^= {(device.name, world.random.choice(URLS))}


def deliver_late(world, _):
    if world.late:
        url, *request = world.late.pop(world.random.randrange(len(world.late)))
        world.relays[url].call(*request)


def upset_a_relay(world, device):
    url = world.random.choice(URLS)
    relay = world.relays[url]
    match world.random.randrange(4):
        case 0:
            relay.wipe()
        case 1:
            relay.restore(world.backups[url])
        case 2 if world.liar and url != HONEST:
            world.liar.fork_for(device)
        case _:
            world.backups[url] = relay.snapshot()


def attack(world, _):
    """The hostile writer signs whatever it likes, whether or not it is still a member."""
    if device := world.hostile:
        with device.changing() as replica:
            if replica.active:
                world.random.choice(ATTACKS)(world, device, replica)
        sync(world, device)


WEIGHTS = {
    add: 14,
    edit: 8,
    derive: 5,
    forget_or_restore: 2,
    purge: 6,
    sync: 18,
    adopt: 2,
    remove: 5,
    change_role: 3,
    join: 1,
    join_after_purging: 3,
    clone: 1,
    attack: 8,
    crash: 4,
    jump_clock: 2,
    partition: 3,
    deliver_late: 2,
    upset_a_relay: 5,
}
