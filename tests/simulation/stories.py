"""The moves that tests of particular orders of events share."""

from hmsync.sync import status
from hmsync.sync.spaces import membership
from tests.simulation.world import HONEST


def sync(*devices):
    for device in (*devices, *devices):
        device.sync_with(HONEST)


def texts(device):
    return sorted(text for s in device.states().values() for text in s.conflict or [s.text])


def person(device):
    return device.roster.membership.members[device.key].person


def keys(device):
    return device.replicas.own_keys()


def set_role(admin, device, role):
    with admin.changing() as replica:
        membership.set_role(replica, person(device), role)


def newcomer(world, inviter):
    """A device that has only the honest relay to learn from."""
    sync(inviter)
    device = world.enrol(inviter, "newcomer", inviter.person, None)
    sync(device)
    return device


def newest_entry(device):
    query = "SELECT id FROM sync_entries WHERE space = ? ORDER BY sequence DESC LIMIT 1"
    return device.sql.execute(query, (device.space,)).get


def standing(device):
    return status.space_status(device.replicas, device.core.spaces.get(device.space))
