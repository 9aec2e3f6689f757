"""What a device does for a space once it has read all that a relay has."""

from collections import Counter
from dataclasses import dataclass

from hmsync.sync.formats import payloads
from hmsync.sync.log import erasures, outbox, purges, roster_log, space_keys
from hmsync.sync.log.outbox import Outgoing
from hmsync.sync.receiving import pipeline
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.spaces import device_file, membership, propagation
from hmsync.sync.tables import relay_state, shared_settings, vector_sync
from hmsync_protocol import records
from hmsync_protocol.login import normal_address
from hmsync_protocol.wire import Invalid

# A join that was made in time may take a while to arrive by way of another relay.
_INVITE_LINGER_SECONDS = 24 * 3600


@dataclass
class Sealing:
    """What a visit has yet to catch up with. It does so once: a stream of writes is not to keep
    it going, with an entry for every two or three."""

    vectors: bool
    edits: bool = True


def keep_up(replicas: Replicas, replica: Replica, relay_time: int | None, sealing: Sealing) -> bool:
    """Returns whether anything was added that the other relays will need."""
    before = _extent(replica)
    if replica.active and not replica.personal:
        propagation.follow_devices(replica)
    if relay_time is not None:
        earliest, latest = sorted((replicas.now(), relay_time))
        purges.end_grace_periods(replica, earliest, latest)
        _close_invites(replica, earliest)
    purges.announce_waiting(replica)
    _seal_a_batch(replica, sealing)
    purges.settle(replica)
    untidy = "SELECT untidy FROM sync_spaces WHERE space = ?"
    tidying = bool(replica.sql.execute(untidy, (replica.space,)).get)
    if tidying:
        _tidy(replicas, replica)
        replica.sql.execute("UPDATE sync_spaces SET untidy = 0 WHERE space = ?", (replica.space,))
    return tidying or _extent(replica) != before


def _seal_a_batch(replica: Replica, sealing: Sealing) -> None:
    if sealing.edits:
        outbox.seal_waiting(replica)
        sealing.edits = replica.core.ledger.has_waiting(replica.space)
    if sealing.vectors and not sealing.edits and replica.can_write:
        _send_late_vectors(replica)
        sealing.vectors = vector_sync.any_computed(replica.sql, replica.space)


def _extent(replica: Replica) -> tuple[int, int]:
    newest = replica.sql.execute("SELECT max(sequence) FROM sync_entries").get
    return len(replica.roster.records), newest


def _tidy(replicas: Replicas, replica: Replica) -> None:
    roster_log.update_permissions(replica)
    if replica.active:
        membership.countersign_departures(replica)
        space_keys.supply_missing(replica)
    if outbox.can_seal(replica):
        erasures.republish_wrongly_erased(replica)
        purges.settle(replica)
    if replica.can_write:
        shared_settings.introduce(replica)
        outbox.publish_erasures(replica, erasures.pending_erasures(replica))
        _ask_for_damaged(replica)
    _align_links(replica)
    _show_names(replica)
    if replica.personal:
        propagation.follow_person(replicas, replica)
    device_file.save_after_commit(replica.core)


def _send_late_vectors(replica: Replica) -> None:
    parcels = (
        Outgoing(payloads.Changes(vector=vector), memory, outbox.sources_of(replica, memory), False)
        for memory, vector in vector_sync.late(replica).items()
    )
    outbox.publish(replica, parcels)


def _close_invites(replica: Replica, now: int) -> None:
    """Closing a used invite names its enrolment, which voids any rival. The joiner has no say."""
    membership = replica.roster.membership
    closing = tuple(
        key
        for key, invitation in membership.invitations.items()
        if not invitation.removed_by
        and invitation.used_by != replica.keys.public
        and (invitation.used_by or invitation.terms.expires + _INVITE_LINGER_SECONDS < now)
        and membership.permits(replica.keys.public, records.Remove((key,)))
    )
    if closing and replica.active:
        roster_log.append(replica, records.Remove(closing[: records.REMOVED_MAX]))
    blobs = "SELECT sequence, id FROM sync_invites WHERE space = ?"
    for sequence, key in list(replica.sql.execute(blobs, (replica.space,))):
        if replica.roster.access(key, now) != "invited":
            replica.sql.execute(
                "DELETE FROM sync_invites WHERE sequence = :n;"
                f"DELETE FROM sync_unsent WHERE kind = {relay_state.Kind.INVITE} AND sequence = :n",
                {"n": sequence},
            )


def _ask_for_damaged(replica: Replica) -> None:
    damaged = replica.sql.execute(
        "UPDATE sync_set_aside SET asked = 1 WHERE NOT asked AND reason = ?"
        " AND link IN (SELECT id FROM sync_links WHERE space = ?) RETURNING id",
        (pipeline.DAMAGED, replica.space),
    )
    if ids := tuple(sorted({id for (id,) in damaged}))[: payloads.IDS_PER_PAYLOAD_MAX]:
        outbox.publish(replica, [Outgoing(payloads.Want(ids))])


def _align_links(replica: Replica) -> None:
    for url, wanted in shared_settings.read(replica, "relay").items():
        link = relay_state.to(replica, url)
        if wanted and (not link or link.retiring) and _well_formed(url):
            relay_state.add(replica, url)
        elif link and not wanted and not link.retiring:
            # It may be the only relay that some device knows, so it is told before it is dropped.
            relay_state.retire(replica, link.id)


def _well_formed(url: str) -> bool:
    try:
        return normal_address(url) == url
    except Invalid:
        return False


def _show_names(replica: Replica) -> None:
    """Two people of one name are told apart by their ids, so neither can pass for the other."""
    spaces, names = replica.core.spaces, shared_settings.texts(replica, "person")
    uses = Counter(names.values())
    for person in (id.hex() for id in replica.roster.membership.people):
        name = names.get(person)
        shown = name if name and uses[name] == 1 else f"{name or 'member'} ({person[:8]})"
        spaces.name_author(replica.space, person, shown)
    given = shared_settings.texts(replica, "space").get("name")
    if given and replica.name == replica.id.hex():
        spaces.rename(replica.space, spaces.free_name(given))
