"""Careful removals, restored devices, invites that are reused or withdrawn, and back doors."""

from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import alerts, status
from hmsync.sync.spaces import identity, invites, joining, membership, open_invites
from tests.simulation.devices import Device
from tests.simulation.guarantees import Broken
from tests.simulation.steps import DEVICES_MAX
from tests.simulation.world import DAY, HONEST


def restore_a_backup(world, device):
    """The copy takes keys of its own, and may then remove the original."""
    if len(world.devices) >= DEVICES_MAX or device.person != "ada":
        return
    copy = Device(world, "restored", device.person, device.image(), device.space)
    identity.renew(copy.replicas, world.words)
    if copy.key == device.key:  # it was out already
        return
    world.devices.append(copy)
    copy.sync_with(HONEST)
    if world.random.random() < 0.6:
        membership.remove_device(copy.replicas, copy.space, device.key, world.words)


def remove_after_a_sync(world, device):
    """As the command does it: whatever the relay had of the member then stays applied."""
    other = world.random.choice(world.devices)
    if other.person == device.person:
        return
    device.sync_with(HONEST)
    with device.changing() as replica:
        if status.why_unread(replica) or other.key not in replica.roster.current:
            return
        before = device.states()
        membership.remove_member(replica, replica.person_of(other.key))
    if lost := before.keys() - device.states().keys():
        raise Broken(1, f"removing {other} took {lost} away")


def reuse_a_code(world, device):
    """A code is withdrawn; the relay is rolled back; and a thief uses it."""
    if len(world.devices) >= DEVICES_MAX:
        return
    role, person = ("writer", "dee") if world.shared else (None, "ada")
    code = invites.decode_code(invites.create(device.replicas, device.space, role, None, DAY).code)
    device.sync_with(HONEST)
    earlier = world.relays[HONEST].snapshot()
    with device.changing() as replica:
        open_invites.withdraw(replica, code.keys().public)
    device.sync_with(HONEST)
    world.relays[HONEST].restore(earlier)
    thief = world.blank("thief", person)
    thief.space = joining.join(thief.replicas, thief.post, code, None)
    thief.sync_with(HONEST)
    world.history.intruders.append(thief)


def misuse_is_reported(world, members):
    for device in members:
        with device.reading() as replica:
            roster, admin = replica.roster, replica.role == "admin"
        warnings = " ".join(alerts.recent(device.core, world.space_id, now=0))
        for thief in world.history.intruders:
            void = thief.key in roster.named_keys and thief.key not in roster.membership.members
            if admin and void and thief.key.hex()[:8] not in warnings:
                raise Broken(5, f"{device} was not told that {thief} used a spent code")


def try_the_back_door(world, device):
    """Ada's first device is removed from the company space, and invites another into `personal`."""
    first = world.devices[0]
    if not world.shared or len(world.devices) >= DEVICES_MAX or first.person != "ada":
        return
    code = invites.create(first.replicas, PERSONAL_ID, None, None, DAY).code
    first.sync_with(HONEST)
    desk = world.blank("desk", "ada")
    joining.join(desk.replicas, desk.post, invites.decode_code(code), None)
    if (space := desk.replicas.connected().get(world.space_id)) is None:
        return
    desk.space = space
    world.devices.append(desk)
    desk.sync_with(HONEST)
    membership.remove_device(desk.replicas, space, first.key, world.words)
    desk.sync_with(HONEST)
    first.sync_with(HONEST)
    if first.roster.role(first.key):
        return
    code = invites.create(first.replicas, PERSONAL_ID, None, None, DAY).code
    first.sync_with(HONEST)
    puppet = world.blank("puppet", "ada")
    joining.join(puppet.replicas, puppet.post, invites.decode_code(code), None)
    puppet.sync_with(HONEST)
    world.history.puppets.append((puppet.replicas.own_keys().public, first))


def back_doors_stay_shut(world, members):
    for key, sponsor in world.history.puppets:
        for device in members if sponsor.key not in world.history.overturned else ():
            if key in device.roster.current:
                raise Broken(5, f"a device that the removed {sponsor} invited is a member")


WEIGHTS = {restore_a_backup: 2, remove_after_a_sync: 1, reuse_a_code: 1, try_the_back_door: 2}
CHECKS = [misuse_is_reported, back_doors_stay_shut]
