"""Finding what is wrong with sync, and repairing what can be."""

from collections.abc import Iterator

from msgspec.structs import replace

from hmsync.model.sync_reports import Finding, RelayStatus, SpaceStatus
from hmsync.sync import status
from hmsync.sync.receiving import decrypt
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.tables import chunks, relay_state

_SKEW_SECONDS_MAX = 300
_REPAIR = "Run `hmsync doctor --repair`."


def examine(replicas: Replicas) -> list[Finding]:
    findings = [finding for space in status.spaces(replicas) for finding in _of_space(space)]
    for space in replicas.connected().values():
        with replicas.reading(space) as replica:
            if broken := chunks.count(replica, "broken"):
                problem = f"{broken} signed chunks are malformed, and are ignored."
                step = "A member's software wrote them; have everyone upgrade hmsync."
                findings.append(Finding("warning", replica.name, problem, step))
    return findings


def prepare_repair(replica: Replica) -> None:
    """The next sync then compares everything with every relay, and replaces damaged copies."""
    for state in ("locked", "newer"):
        decrypt.retry(replica, state)
    for link in relay_state.of(replica):
        relay_state.start_over(replica, link)
    replica.request_maintenance()


def outcome(before: list[Finding], after: list[Finding]) -> list[Finding]:
    """A finding whose next step is still called for has not been repaired."""
    left = {(finding.space, finding.next_step) for finding in after}
    mended = [replace(f, repaired=True) for f in before if (f.space, f.next_step) not in left]
    return [*mended, *after]


def _of_space(space: SpaceStatus) -> Iterator[Finding]:
    name = space.name
    if space.id and space.role is None:
        yield Finding("error", name, "This device is not a member.", space.read_only or _REPAIR)
    if space.id and not space.relays:
        yield Finding("warning", name, "The space has no relay.", "Run `hmsync relay add`.")
    if space.gaps:
        problem = f"{space.gaps} entries are known to exist, but no relay has supplied them whole."
        yield Finding("warning", name, problem, "Run `hmsync sync` on the other devices.")
    if space.held:
        problem = f"{space.held} entries of removed or demoted devices are held."
        yield Finding("warning", name, problem, "Review them with `hmsync device held list`.")
    if space.unreadable:
        problem = f"{space.unreadable} chunks wait for a key, or for a newer hmsync."
        yield Finding("warning", name, problem, "Let another member sync, or upgrade hmsync.")
    for warning in space.warnings:
        problem, _, step = warning.rpartition(". ")
        yield Finding("warning", name, f"{problem}.", step)
    stranded = all(relay.state in ("unreachable", "refused") for relay in space.relays)
    for relay in space.relays:
        if space.role or relay.state != "refused":  # not being a member has been said
            yield from _of_relay(relay, stranded)


def _of_relay(relay: RelayStatus, stranded: bool) -> Iterator[Finding]:
    if relay.problem:
        problem, _, step = relay.problem.partition(". ")
        # A network comes back by itself, and a missing folder does not.
        stuck = stranded and (relay.state == "refused" or relay_state.is_folder(relay.url))
        yield Finding("error" if stuck else "warning", relay.space, f"{problem}.", step)
    elif relay.state != "in sync":
        lag = f"{relay.url} is behind: {relay.to_send} to send, {relay.to_receive} to fetch."
        yield Finding("warning", relay.space, lag, "Run `hmsync sync`.")
    if abs(skew := relay.clock_skew_seconds or 0) > _SKEW_SECONDS_MAX:
        side = "ahead of" if skew > 0 else "behind"
        problem = f"This device's clock is {abs(skew):,} seconds {side} that of {relay.url}."
        yield Finding("warning", relay.space, problem, "Set whichever clock is wrong.")
