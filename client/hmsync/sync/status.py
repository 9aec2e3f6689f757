"""The state of sync as this device last saw it. Nothing here touches the network."""

from collections.abc import Collection
from datetime import UTC, datetime
from itertools import chain

from msgspec.structs import replace

from hmsync.model.sync_reports import (
    ErasureStatus,
    RelayState,
    RelayStatus,
    SpaceStatus,
    SyncReport,
    SyncStatus,
)
from hmsync.storage import outgoing
from hmsync.storage.spaces import Space
from hmsync.sync import alerts, recovery
from hmsync.sync.folder import usage
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.spaces import restoring, review
from hmsync.sync.tables import chunks, entry_graph, purge_log, relay_state
from hmsync.sync.tables.relay_state import Kind, Link, LinkState

_DAY_SECONDS = 24 * 3600
_REFUSES_ONLY_UPLOADS = ("", "quota", "too_large", "forbidden")


def sync_status(replicas: Replicas) -> SyncStatus:
    device, words = replicas.own_keys().public.hex(), recovery.stored(replicas.core)
    return SyncStatus(device, bool(words and words.seen), spaces(replicas))


def spaces(replicas: Replicas) -> list[SpaceStatus]:
    with replicas.core.db.read():
        return [space_status(replicas, space) for space in replicas.core.spaces.all()]


def space_status(replicas: Replicas, space: Space) -> SpaceStatus:
    with replicas.core.db.read() as sql:
        waiting = outgoing.count(sql, space.id)
    if space.id not in replicas.connected().values():
        return SpaceStatus(space.name, None, "admin", 1, 1, waiting, 0, 0, 0, space.read_only, [])
    with replicas.reading(space.id) as replica:
        current = replica.roster.current.values()
        return SpaceStatus(
            name=space.name,
            id=replica.id.hex(),
            role=replica.role,
            members=len({member.person for member in current}),
            devices=sum(member.kind == "device" for member in current),
            pending=waiting + relay_state.count_on_no_relay(replica),
            gaps=entry_graph.count_gaps(replica),
            held=len(review.held(replica)),
            unreadable=chunks.count(replica, "locked") + chunks.count(replica, "newer"),
            read_only=space.read_only,
            relays=[_relay_status(replica, link, waiting) for link in relay_state.in_use(replica)],
            restorable=len(restoring.restorable(replica)),
            warnings=alerts.recent(replica.core, replica.id, replicas.now()),
            notes=usage.space_notes(replica),
        )


def sync_report(
    replicas: Replicas, in_sync: Collection[tuple[int, str]], sent: int, received: int
) -> SyncReport:
    """`in_sync` is what the sessions just found: a write made since does not undo that."""

    def relays_of(replica: Replica) -> list[RelayStatus]:
        waiting, found = outgoing.count(replica.sql, replica.space), []
        for link in relay_state.in_use(replica):
            relay = _relay_status(replica, link, waiting)
            agreed = (replica.space, link.url) in in_sync and not usage.count_awaited(replica, link)
            if agreed and (replica.can_write or not waiting):
                relay = replace(relay, state="in sync")
            elif relay.state == "in sync":
                relay = replace(relay, state="behind")
            found.append(relay)
        return found

    by_space = replicas.read_each(relays_of)
    ok = all(any(relay.state == "in sync" for relay in relays) for relays in by_space if relays)
    return SyncReport(ok, sent, received, list(chain(*by_space)))


def erasure_status(replica: Replica) -> ErasureStatus:
    """A relay has confirmed once it has acknowledged every erasure that this device knows of."""
    unnamed, links = chunks.pending_erasures(replica), relay_state.of(replica)
    kinds, in_grace = (Kind.ERASURE, Kind.ENTRY), len(purge_log.in_grace(replica))
    unconfirmed = [
        link.url
        for link in links
        if unnamed
        or relay_state.unsent(replica, link.id, *kinds)
        or usage.may_hold_erased(replica, link)
    ]
    confirmed = [link.url for link in links if link.url not in unconfirmed]
    return ErasureStatus(replica.name, confirmed, unconfirmed, in_grace)


def why_unread(replica: Replica) -> str | None:
    """Just after a sync: the problem, if it read none of the space's relays to its end."""
    states = [_known(replica, link) for link in relay_state.in_use(replica)]
    if not (states and replica.role) or any(
        state.contact and not state.to_receive and state.failure in _REFUSES_ONLY_UPLOADS
        for state in states
    ):
        return None
    return next(filter(None, (s.problem for s in states)), f"{replica.name!r} is behind.")


def is_current(replica: Replica, now: int) -> bool:
    """A relay that has been silent for a month is not waited for."""
    states = [_known(replica, link) for link in relay_state.in_use(replica)]
    heard = [state for state in states if abs(now - (state.contact or 0)) < 30 * _DAY_SECONDS]
    fresh = (
        abs(now - (state.contact or 0)) < _DAY_SECONDS
        and not state.failure
        and not state.to_receive
        for state in heard
    )
    return not states or (bool(heard) and all(fresh))


def record_silence(replicas: Replicas, url: str) -> None:
    problem = f"{url} is slow to answer, and was not waited for. Check that it is running."
    for space in replicas.connected().values():
        with replicas.changing(space) as replica:
            if link := relay_state.to(replica, url):
                state = replace(link.state, failure="unreachable", problem=problem)
                relay_state.save(replica, link.id, state)


def _known(replica: Replica, link: Link) -> LinkState:
    """A folder's files that have not arrived in full are still to be received."""
    state = link.state
    if not (awaited := usage.count_awaited(replica, link)):
        return state
    problem = state.problem or usage.why_behind(replica, link)
    return replace(state, to_receive=state.to_receive + awaited, problem=problem)


def _relay_status(replica: Replica, link: Link, waiting: int) -> RelayStatus:
    known = _known(replica, link)
    to_send = waiting + relay_state.count_unsent(replica, link.id)
    aside = relay_state.aside(replica, link.id)
    state: RelayState = "behind" if to_send or known.to_receive else "in sync"
    if known.failure:
        state = "unreachable" if known.failure in ("unreachable", "http") else "refused"
    elif known.contact is None:
        state = "not contacted"
    return RelayStatus(
        space=replica.name,
        url=link.url,
        state=state,
        to_send=to_send,
        to_receive=known.to_receive,
        set_aside=len(aside),
        set_aside_bytes=sum(size for _, _, size in aside),
        last_contact=None if known.contact is None else datetime.fromtimestamp(known.contact, UTC),
        clock_skew_seconds=known.skew,
        problem=known.problem or (_set_aside_problem(link.url, aside) if aside else None),
        notice=known.notice or None,
        notes=usage.folder_notes(replica, link),
    )


def _set_aside_problem(url: str, aside: list[tuple[bytes, str, int]]) -> str:
    named = ", ".join(f"{id.hex()[:12]} ({reason})" for id, reason, _ in aside[:3])
    more = f" and {len(aside) - 3} more" if len(aside) > 3 else ""
    newer = any(reason == relay_state.NEWER for _, reason, _ in aside)
    step = "Upgrade hmsync here." if newer else "Run `hmsync sync` on a device with a good copy."
    return f"Set aside from {url}: {named}{more}. {step}"
