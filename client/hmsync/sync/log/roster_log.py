"""Adding to a space's roster, and all that follows from a change of it."""

from collections.abc import Iterable

from hmsync.model.errors import NotAllowed
from hmsync.storage import outgoing
from hmsync.storage.spaces import DELETED, REMOVED
from hmsync.sync.formats import sealing
from hmsync.sync.formats.keys import Keys
from hmsync.sync.receiving import decrypt, store
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_graph, entry_log, relay_state, restrictions, space_state
from hmsync_protocol import records
from hmsync_protocol.limits import PARENTS_MAX
from hmsync_protocol.records import Action, Record
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid

KEY_BYTES = 32
WRAP_LABEL = "space keys"


def append(replica: Replica, action: Action, signer: Keys | None = None) -> None:
    """Signs a record on top of all that this device knows."""
    signer = signer or replica.keys
    if not replica.roster.membership.permits(signer.public, action):
        raise NotAllowed(
            f"This device may not make that change in {replica.name!r}.", "Ask one of its admins."
        )
    parents = gathered_heads(replica, signer)
    now = int(replica.core.clock().timestamp())
    add(replica, [records.sign_record(signer.signing, replica.id, parents, action, now)])


def gathered_heads(replica: Replica, signer: Keys) -> tuple[bytes, ...]:
    """The roster's heads. Too many are joined first, as the signer's rights may rest on any."""
    heads, joints = replica.roster.heads, []
    while len(heads) > PARENTS_MAX:
        nothing = records.ShareKeys(())
        joints.append(records.sign_record(signer.signing, replica.id, heads[:PARENTS_MAX], nothing))
        heads = (*heads[PARENTS_MAX:], joints[-1].id)
    add(replica, joints)
    return heads


def consent(replica: Replica, words: Keys | None) -> None:
    """Has a recovery key sign a record, to show that it belongs here: anyone can name a key."""
    if words and words.public in replica.roster.current:
        append(replica, records.ShareKeys(()), words)


def add(replica: Replica, candidates: Iterable[Record]) -> None:
    """Keeps those of the checked records that the roster admits, and queues them for each relay."""
    before = replica.roster
    after = before.extended(candidates)
    if len(after.records) == len(before.records):
        return
    fresh = [record for record in after.records.values() if record.id not in before.records]
    replica.roster = after
    doubtful: set[int] = set()
    for record in fresh:
        body, signature = record.item.body, record.item.signature
        sequence = space_state.add_record(replica.sql, replica.space, record.id, body, signature)
        relay_state.queue(replica, relay_state.Kind.RECORD, sequence)
    for cut in sorted(after.cuts_in_effect - before.cuts_in_effect):
        accepts = getattr(after.records[cut].action, "accepts", ())
        doubtful |= entry_graph.accept(replica, cut, accepts)
    # A removed device keeps what it had. Its later entries are held by the others.
    if replica.role:
        store.rejudge(replica, doubtful | _entries_of_changed_authors(replica, before))
    for holder in (replica.keys, *map(Keys, replica.former_seeds)):
        add_keys(replica, keys_wrapped_to(holder, replica.id, fresh))
    update_permissions(replica)
    replica.request_maintenance()


def add_keys(replica: Replica, keys: Iterable[bytes]) -> None:
    held = replica.space_keys()
    if fresh := {id: key for key in keys if (id := sealing.key_id(key)) not in held}:
        space_state.add_keys(replica.sql, replica.space, fresh)
        decrypt.retry(replica, "locked")
        replica.request_maintenance()


def keys_wrapped_to(holder: Keys, space: bytes, among: Iterable[Record]) -> list[bytes]:
    """The keys that open, and that are what their wrap calls them."""
    found = []
    for record in among:
        if not isinstance(record.action, records.NewKey | records.ShareKeys):
            continue
        for wrap in (wrap for wrap in record.action.wraps if wrap.to == holder.public):
            try:
                joined = holder.unwrap(WRAP_LABEL, space, wrap.box)
            except Invalid:
                continue  # the key stays missing, which `status` shows as unreadable chunks
            keys = (joined[at : at + KEY_BYTES] for at in range(0, len(joined), KEY_BYTES))
            found += [key for key in keys if sealing.key_id(key) in wrap.keys]
    return found


def update_permissions(replica: Replica) -> None:
    """Tells the store whom this device writes as, or why it may not write."""
    core = replica.core
    space, reason = core.spaces.get(replica.space), _why_read_only(replica)
    if replica.person and space.me != replica.person.hex():
        outgoing.write_as(replica.sql, replica.space, replica.person.hex())
    if reason != space.read_only:
        core.spaces.set_read_only(replica.space, reason)
    restrictions.bind_this_device(replica)


def _why_read_only(replica: Replica) -> str | None:
    if replica.upgrade_needed and not replica.roster.removed_by(replica.keys.public):
        return "The space uses a feature of a newer version. Upgrade hmsync on this device."
    if replica.role == "reader":
        return "You are a reader there. Ask an admin to make you a writer."
    if replica.role:
        return None
    if replica.roster.is_deleted:
        return DELETED
    if replica.keys.public in replica.roster.named_keys:
        return REMOVED
    return (
        "It has not been let in yet. Run `hmsync sync` on another of your devices, then here. If a"
        " device that was removed from the space invited this one, it needs another's invite."
    )


def _entries_of_changed_authors(replica: Replica, before: Roster) -> set[int]:
    # Nothing was judged while this device was out, so on its return everything is.
    was_out = before.role(replica.keys.public) is None
    return {
        sequence
        for key in before.named_keys
        if was_out or _permissions(before, key) != _permissions(replica.roster, key)
        for sequence in entry_log.sequences_by(replica, key)
    }


def _permissions(roster: Roster, key: bytes) -> object:
    member = roster.membership.members.get(key)
    if member is None:
        return None
    return member.person, member.removed_by, roster.membership.people[member.person].grants
