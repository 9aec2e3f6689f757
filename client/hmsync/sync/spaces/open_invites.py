"""What becomes of invites once they are made: listing, withdrawing and closing them, and misuse."""

from hmsync.model.sync_reports import Invite
from hmsync.model.times import from_micros
from hmsync.storage import local_values
from hmsync.sync import alerts
from hmsync.sync.log import roster_log, space_keys
from hmsync.sync.replica import Replica
from hmsync.sync.spaces import directory
from hmsync.sync.tables import relay_state, shared_settings
from hmsync_protocol import records

# A join that was made in time may take a while to arrive by way of another relay.
_LINGER_SECONDS = 24 * 3600
_OFFER_SECONDS = 600


def close_finished(replica: Replica, now: int) -> None:
    """Closes used and expired invites. That voids any rival join, so the joiner does not do it."""
    membership = replica.roster.membership
    closing = tuple(
        key
        for key, invitation in membership.invitations.items()
        if not invitation.removed_by
        and invitation.used_by != replica.keys.public
        and (invitation.used_by or invitation.terms.expires + _LINGER_SECONDS < now)
        and membership.permits(replica.keys.public, records.Remove((key,)))
    )
    if closing and replica.active:
        roster_log.append(replica, records.Remove(closing[: records.REMOVED_MAX]))
    boxes = relay_state.invites(replica)
    # A relay that is restored from a backup drops its boxes, so those still open are sent again.
    name = f"sync.invites offered {replica.space}"
    offer = boxes and abs(now - (local_values.get(replica.sql, name, int) or 0)) > _OFFER_SECONDS
    for key, sequence in boxes.items():
        if replica.roster.access(key, now) != "invited":
            relay_state.drop_invite(replica, sequence)
        elif offer:
            relay_state.queue(replica, relay_state.Kind.INVITE, sequence)
    if offer:
        local_values.put(replica.sql, name, now)


def listed(replica: Replica, now: int) -> list[Invite]:
    """The open ones, and any that a device used when it was no longer good."""
    membership, misused = replica.roster.membership, {i.key for _, i in _void_joins(replica)}
    given, shown = shared_settings.texts(replica, "person"), directory.person_names(replica)
    return [
        Invite(
            id=key.hex(),
            space=replica.name,
            name=given.get(each.terms.person.hex()) if each.for_newcomer else None,
            role=each.terms.role if each.for_newcomer else None,
            invited_by=shown.get(membership.members[each.inviter].person.hex(), ""),
            expires=from_micros(each.terms.expires * 1_000_000),
            state="misused" if key in misused else "open",
        )
        for key, each in membership.invitations.items()
        if key in misused or replica.roster.access(key, now) == "invited"
    ]


def withdraw(replica: Replica, key: bytes) -> None:
    """The space key changes too, since the invite's box holds it."""
    roster_log.append(replica, records.Remove((key,)))
    space_keys.writing_key(replica)


def report_misuse(replica: Replica, now: int) -> None:
    """Tells admins of each join that a relay took although its invite no longer held."""
    for record, invite in _void_joins(replica):
        name = shared_settings.texts(replica, "person").get(invite.person.hex(), "a new member")
        device = records.keys_named(record.action)[0].hex()[:8]
        text = (
            f"The invite {record.author.hex()[:8]} to {replica.name}, for {name}, was used twice or"
            f" when it no longer held. Device {device} is not a member, but may have read all that"
            " was written until now. The keys change with the next write."
            " Check `hmsync device list` for the space."
        )
        alerts.add(replica.core, record.id, replica.id, text, now)


def _void_joins(replica: Replica) -> list[tuple[records.Record, records.Invite]]:
    """Each with its invite, which may be void too: its maker may have been removed meanwhile."""
    everything, members = replica.roster.records.values(), replica.roster.membership.members
    invites = {r.action.key: r.action for r in everything if isinstance(r.action, records.Invite)}
    return [
        (record, invites[record.author])
        for record in everything
        if isinstance(record.action, records.Join)
        and record.author in invites
        and record.action.device.signing not in members
    ]
