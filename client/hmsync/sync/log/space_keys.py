"""Making space keys, and wrapping them to the members who lack them."""

from collections import defaultdict
from collections.abc import Mapping

from hmsync.sync.formats import keys, sealing
from hmsync.sync.log import roster_log
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_graph, shared_settings
from hmsync_protocol import records
from hmsync_protocol.limits import KEYS_PER_WRAP_MAX, WRAPS_MAX
from hmsync_protocol.wire import Invalid


def writing_key(replica: Replica) -> bytes:
    """A key that no one known to be removed can hold. Makes one if there is none."""
    remove_revoked(replica)
    for key_id in replica.roster.writing_keys:
        if key := replica.space_key(key_id):
            return key
    key = replica.core.random_bytes(roster_log.KEY_BYTES)
    roster_log.add_keys(replica, [key])
    wraps = _wraps(replica, {member: [key] for member in replica.roster.current})
    roster_log.append(replica, records.NewKey(sealing.key_id(key), tuple(wraps[:WRAPS_MAX])))
    _share(replica, wraps[WRAPS_MAX:])
    return key


def remove_revoked(replica: Replica) -> None:
    """Removes from this space the person's devices that they have removed from `personal`."""
    if replica.personal or not (personal := replica.load_personal()):
        return
    removed = personal.roster.named_keys - personal.roster.current.keys()
    aliases = shared_settings.aliases(personal, replica.id) if removed else {}
    removed |= {alias.signing for key in removed for alias in aliases.get(key, ())}
    own = (k for k in replica.roster.membership.keys_of(replica.person) if k != replica.keys.public)
    if gone := tuple(key for key in own if key in removed)[: records.REMOVED_MAX]:
        accepts = entry_graph.heads_of(replica, gone)
        roster_log.append(replica, records.Remove(gone, accepts=accepts))


def supply_missing(replica: Replica) -> None:
    roster, held = replica.roster, replica.space_keys()
    supplied: dict[bytes, set[bytes]] = defaultdict(set)
    for record in roster.membership.applied:
        for wrap in getattr(record.action, "wraps", ()):
            if _trusts(replica, record, wrap.to):
                supplied[wrap.to].update(wrap.keys)
    missing = {
        member: [key for id, key in held.items() if id not in supplied[member]]
        for member in roster.current
    }
    _share(replica, _wraps(replica, missing))


def _trusts(replica: Replica, record: records.Record, recipient: bytes) -> bool:
    """Whether a wrap counts as supplied. Only its recipient can tell that one is false.

    So an admin wraps every key for everyone itself, and other members see that admins get theirs.
    """
    roster, supplier = replica.roster, record.author
    if supplier not in roster.current:
        return False
    if replica.person_of(supplier) == replica.person:
        return True
    if replica.role == "admin":
        return False
    if roster.role(recipient) != "admin":
        return True
    # It must have been signed as an admin: a promotion does not vouch for earlier wraps.
    grants = roster.membership.people[replica.person_of(supplier)].grants
    as_admin = (g for g in grants if g.role == "admin" and not g.until)
    return any(g.since == record.id or roster.graph.precedes(g.since, record.id) for g in as_admin)


def _share(replica: Replica, wraps: list[records.Wrap]) -> None:
    for at in range(0, len(wraps), WRAPS_MAX):
        roster_log.append(replica, records.ShareKeys(tuple(wraps[at : at + WRAPS_MAX])))


def _wraps(replica: Replica, wanted: Mapping[bytes, list[bytes]]) -> list[records.Wrap]:
    wraps = []
    for member, space_keys in wanted.items():
        identity = replica.roster.current[member].identity
        for at in range(0, len(space_keys), KEYS_PER_WRAP_MAX):
            some = space_keys[at : at + KEYS_PER_WRAP_MAX]
            try:
                box = keys.wrap(identity, roster_log.WRAP_LABEL, replica.id, b"".join(some))
            except Invalid:
                break  # one member's unusable key must not stop the others from getting theirs
            wraps.append(records.Wrap(member, tuple(map(sealing.key_id, some)), box))
    return wraps
