"""An admin's rules for a space: requiring review, and locking memories."""

from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.model.team import ReviewPolicy
from hmsync.storage.restrictions import WHOLE_SPACE, only_counts
from hmsync.sync.formats.payloads import Restrict
from hmsync.sync.log import outbox, roster_log
from hmsync.sync.log.outbox import Outgoing
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_graph, entry_log, proposals, restrictions
from hmsync_protocol import limits, records


def current(replica: Replica) -> ReviewPolicy:
    found = restrictions.in_force(replica)
    locked = (id for id in found if id and replica.core.ledger.state(replica.space, id))
    return ReviewPolicy(replica.name, WHOLE_SPACE in found, sorted(locked))


def switch(replica: Replica, memory: str, *, on: bool) -> None:
    """Switching on makes the space read-only for versions that would not enforce it."""
    replica.require_writer()
    if replica.role != "admin":
        raise NotAllowed(f"Only an admin of {replica.name!r} can change that.", "Ask one.")
    if restrictions.is_on(replica, memory) == on:
        return
    # An entry that descends from this record shows that it was written after the change.
    roster_log.append(replica, records.ShareKeys(()))
    accepts = _accepted(replica, memory) if on else ()
    made = Restrict(on, replica.core.now(), bytes.fromhex(memory) or None, accepts)
    outbox.publish(replica, [Outgoing(made)], needs=(limits.REVIEW,) if on else ())


def _accepted(replica: Replica, memory: str) -> tuple[bytes, ...]:
    if memory == WHOLE_SPACE:
        return entry_graph.heads_of(replica, replica.roster.named_keys)
    edits = replica.core.ledger.edits(replica.space, memory)
    decisions = (filed.decision for filed in proposals.listed(replica) if filed.target == memory)
    ids = [signed.id for signed in edits if not only_counts(signed.edit)]
    ids += [entry_log.get(replica, decision.entry).id for decision in decisions if decision]
    if len(ids) > limits.ACCEPTS_MAX:
        raise InvalidInput(
            f"A memory with over {limits.ACCEPTS_MAX:,} changes cannot be locked.",
            "Replace it with `hmsync add --replaces`, and lock the new one.",
        )
    return tuple(ids)
