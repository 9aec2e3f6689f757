"""What a device writes in a space once it has read all that a relay has.

Only then does it know who has been removed, and so under which key to seal.
"""

from contextlib import suppress

from hmsync.storage import local_values, outgoing
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.formats import payloads
from hmsync.sync.log import outbox, purges, roster_log, space_keys
from hmsync.sync.log.outbox import Outgoing
from hmsync.sync.receiving import decrypt
from hmsync.sync.receiving.apply import apply_pending
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.spaces import device_file, directory, membership, open_invites, propagation, review
from hmsync.sync.tables import (
    chunks,
    entry_log,
    purge_log,
    relay_state,
    shared_settings,
    space_state,
    vector_sync,
)
from hmsync.sync.team import learned
from hmsync_protocol.login import normal_address
from hmsync_protocol.wire import Invalid

# Raise it when a version reads chunks, or applies them, in a way that the one before did not.
_RULES_VERSION = 3


class Maintenance:
    """For one session. It catches up with each space's writes only once, so that a stream of
    writes cannot keep the session going with an entry for every two or three."""

    def __init__(self, replicas: Replicas, late_vectors: bool) -> None:
        self._replicas, self._late_vectors = replicas, late_vectors
        self._edits_sealed: set[int] = set()
        self._vectors_sealed: set[int] = set()

    def prepare(self, space: int) -> None:
        """Before the transaction: embeds new texts, which saves their vectors an entry each.

        Not in `personal`, where reaching the other devices soon matters more than the bytes.
        """
        if space == PERSONAL_ID or space in self._edits_sealed:
            return
        if rows := vector_sync.worth_embedding_now(self._replicas.core, space):
            self._replicas.embed(rows)

    def run(self, replica: Replica, relay_time: int | None) -> bool:
        """Returns whether anything was added that the other relays will need."""
        before = len(replica.roster.records), entry_log.newest(replica.sql)
        if replica.active and not replica.personal:
            propagation.follow_devices(self._replicas, replica)
        if relay_time is not None:
            earliest, latest = sorted((self._replicas.now(), relay_time))
            replica.dirty.update(purge_log.end_grace_periods(replica, earliest, latest))
            open_invites.close_finished(replica, earliest)
        _catch_up_after_upgrade(replica)
        purges.publish_waiting(replica)
        learned.catch_up(replica)
        self._seal_a_batch(replica)
        apply_pending(replica)
        if requested := space_state.needs_maintenance(replica.sql, replica.space):
            self._respond_to_changes(replica)
            space_state.set_needs_maintenance(replica.sql, replica.space, False)
        return requested or (len(replica.roster.records), entry_log.newest(replica.sql)) != before

    def _seal_a_batch(self, replica: Replica) -> None:
        space = replica.space
        if space not in self._edits_sealed:
            outbox.seal_waiting(replica)
            if outgoing.has_edits(replica.sql, space):
                return
            self._edits_sealed.add(space)
        if self._late_vectors and space not in self._vectors_sealed and replica.can_write:
            outbox.seal_late_vectors(replica)
            if not vector_sync.any_computed(replica.sql, space):
                self._vectors_sealed.add(space)

    def _respond_to_changes(self, replica: Replica) -> None:
        """Too slow for every round, so it runs only after `Replica.request_maintenance`."""
        roster_log.update_permissions(replica)
        if replica.active and replica.role == "admin":
            open_invites.report_misuse(replica, self._replicas.now())
            membership.countersign_departures(replica)
        if replica.active:
            space_keys.supply_missing(replica)
        if outbox.can_seal(replica):
            purges.republish_wrongly_erased(replica)
            apply_pending(replica)
        if replica.can_write:
            directory.introduce(replica)
            review.name_end_users(replica)
            outbox.publish_pending_erasures(replica)
            if ids := relay_state.take_damaged(replica)[: payloads.IDS_PER_PAYLOAD_MAX]:
                outbox.publish(replica, [Outgoing(payloads.Want(ids))])
        purges.report_undone(replica, self._replicas.now())
        _follow_relay_settings(replica)
        directory.show_names(replica)
        if replica.personal:
            propagation.follow_person(self._replicas, replica)
        device_file.save_after_commit(replica.core)


def _catch_up_after_upgrade(replica: Replica) -> None:
    name = f"sync.rules {replica.id.hex()}"
    if local_values.get(replica.sql, name, int) != _RULES_VERSION:
        decrypt.retry(replica, "newer")
        replica.dirty.update(c.memory for c in chunks.held_creations(replica) if c.memory)
        replica.request_maintenance()
        local_values.put(replica.sql, name, _RULES_VERSION)


def _follow_relay_settings(replica: Replica) -> None:
    for url, wanted in shared_settings.read(replica, "relay").items():
        link = relay_state.to(replica, url)
        if wanted and (not link or link.retiring):
            with suppress(Invalid):
                if normal_address(url) == url:
                    relay_state.add(replica, url)
        elif link and not wanted and not link.retiring:
            # It may be the only relay that some device knows, so it is told before it is dropped.
            relay_state.retire(replica, link.id)
