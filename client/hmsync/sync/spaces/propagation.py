"""Keeping a person's devices and recovery key the same in all their spaces as in `personal`."""

import logging

from msgspec.structs import replace

from hmsync.sync import recovery
from hmsync.sync.folder import usage
from hmsync.sync.formats import keys
from hmsync.sync.log import outbox, roster_log, space_keys
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.spaces import distrust
from hmsync.sync.tables import entry_graph, relay_state, shared_settings
from hmsync_protocol import records, wire
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Hash, Invalid, Message, PersonId

_log = logging.getLogger(__name__)

_REPLACED = (
    "Your recovery key was replaced by key %s."
    " If that was not you, find it in `hmsync device list` and remove it."
)


class Pointer(Message, frozen=True):
    """Kept in `personal`, for each other space that the person is in. No relays: they left."""

    space: Hash
    name: str
    person: PersonId
    relays: tuple[str, ...]


def follow_devices(replicas: Replicas, replica: Replica) -> None:
    """Makes this person's devices and recovery key in another space those of `personal`."""
    personal = replica.load_personal()
    if personal is None:
        stored = recovery.stored(replica.core)  # a repaired database has none
        if not stored or replica.roster.removed_by(stored.identity.signing):
            adopt_recovery_key(replica)
    if personal is None or not personal.active:
        return
    space_keys.remove_revoked(replica)
    aliases = shared_settings.aliases(personal, replica.id)
    barred = distrust.distrusted(personal, replica, aliases)
    if intruders := tuple(distrust.slipped_in(replica, barred, aliases))[: records.REMOVED_MAX]:
        accepts = entry_graph.heads_of(replica, intruders)
        roster_log.append(replica, records.Remove(intruders, accepts=accepts))
    for key, member in personal.roster.current.items():
        identity = aliases[key][-1] if key in aliases else member.identity
        if key not in barred and identity.signing not in replica.roster.named_keys:
            enrol = records.Enrol if member.kind == "device" else records.SetRecovery
            roster_log.append(replica, enrol(identity))
    if replica.keys.seed in replica.former_seeds and personal.keys.public in replica.roster.current:
        take_keys(replicas, replica, personal.keys)
    _update_pointer(replica, personal)


def adopt_recovery_key(replica: Replica) -> None:
    """Makes the person's recovery key in this space the home's.

    That is `personal`, or a company space for a device that syncs no `personal`.
    """
    stored = recovery.stored(replica.core)
    for member in replica.roster.current.values():
        is_own = (member.person, member.kind) == (replica.person, "recovery")
        if is_own and not (stored and stored.identity == member.identity):
            record = replica.roster.records[member.added_by]
            if record.parents and stored and not stored.seed:
                _log.warning(_REPLACED, record.author.hex()[:8])
            recovery.keep(replica.core, recovery.RecoveryKey(member.identity, None, seen=True))


def note_departure(replica: Replica) -> None:
    """Records in `personal` that the person has left, so that their next device stays out."""
    personal = None if replica.personal else replica.load_personal()
    pointer = pointers(personal).get(replica.id) if personal else None
    if personal and personal.can_write and pointer:
        value = wire.encode(replace(pointer, relays=()))
        outbox.share(personal, ("membership", replica.id.hex(), value))


def pointers(personal: Replica) -> dict[bytes, Pointer]:
    found = {}
    for value in shared_settings.read(personal, "membership").values():
        try:
            pointer = wire.decode(value, Pointer)
        except Invalid:
            continue
        found[pointer.space] = pointer
    return found


def _update_pointer(replica: Replica, personal: Replica) -> None:
    name = shared_settings.texts(replica, "space").get("name", replica.name)
    relays = tuple(sorted(shared_settings.texts(replica, "relay")))
    pointer = Pointer(replica.id, name, replica.person, relays)
    shared = pointers(personal).get(replica.id)
    has_left = shared and shared.person == pointer.person and not shared.relays
    if relays and pointer != shared and not has_left:
        # Each value is written only once, or two devices that disagree would go on for ever.
        written = shared_settings.read(personal, "membership", by=personal.keys.public)
        if written.get(replica.id.hex()) != (value := wire.encode(pointer)):
            outbox.share(personal, ("membership", replica.id.hex(), value))


def follow_person(replicas: Replicas, personal: Replica) -> None:
    """Takes up the person's recovery key, and the spaces that their other devices have joined.

    It also tells those whether this one uses a folder.
    """
    if not personal.active:
        return
    usage.announce(personal)
    adopt_recovery_key(personal)
    for pointer in pointers(personal).values():
        if pointer.relays and pointer.space != personal.id:
            _enter(replicas, personal, pointer)


def _enter(replicas: Replicas, personal: Replica, pointer: Pointer) -> None:
    known = pointer.space in replicas.connected()
    space = replicas.open_space(pointer.space, pointer.name, personal.keys)
    with replicas.changing(space) as replica:
        if replica.role:
            return
        person = replica.roster.membership.people.get(pointer.person)
        if person and person.removed_by:
            note_departure(replica)
            return
        fresh = _keys_for_return(replicas, replica.roster, pointer.person)
        was_removed = replica.keys.public in replica.roster.named_keys
        # The same person under an alias would undo an admin's removal of this one device.
        returns = fresh.public == personal.keys.public or replica.person not in (
            b"",
            pointer.person,
        )
        if was_removed and returns:
            take_keys(replicas, replica, fresh)
        if not replica.roster.records:
            _take_keys_to_enter(replicas, replica, personal)
        if not known or not replica.roster.records:
            for url in pointer.relays:
                relay_state.add(replica, url)
        roster_log.update_permissions(replica)


def _take_keys_to_enter(replicas: Replicas, replica: Replica, personal: Replica) -> None:
    """A restored device enters as its original, which may be the only one that is in the space."""
    former = [replicas.keys_from(seed) for seed in replica.former_seeds]
    if former and (replica.keys in former or replica.keys is personal.keys):
        usable = (each for each in reversed(former) if each.public in personal.roster.current)
        replica.keys = next(usable, personal.keys)
        replicas.attach(replica.space, replica.id, replica.keys)


def _keys_for_return(replicas: Replicas, roster: Roster, person: bytes) -> keys.Keys:
    """A removed key is never readmitted, so a device whose person is back goes by an alias."""
    own = replicas.own_keys()
    if own.public not in roster.named_keys:
        return own
    return replicas.keys_from(keys.derive(own.seed, "alias", person))


def take_keys(replicas: Replicas, replica: Replica, fresh: keys.Keys) -> None:
    replicas.attach(replica.space, replica.id, fresh)
    replica.keys = fresh
    personal = replica.load_personal()
    if personal and personal.can_write and fresh.public != personal.keys.public:
        name = shared_settings.alias_name(replica.id, personal.keys.public)
        outbox.share(personal, ("alias", name, wire.encode(fresh.identity)))
