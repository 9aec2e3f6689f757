"""What this device holds, and how it stands."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict, replace

from hmsync.agents.background.client import describe
from hmsync.api.services.places import access_key
from hmsync.cli.frame import command, memories
from hmsync.cli.session import Session
from hmsync.cli.syncing import relay_lines, show_new_announcements
from hmsync.cli.text import counted, dim, one_line, when
from hmsync.model.reports import Check, Stats
from hmsync.model.sync_reports import SpaceStatus

_BREAKDOWN_ITEMS_MAX = 12


@command()
def status(session: Session) -> None:
    """Show this device, its key, and the state of each relay."""
    from hmsync.api.diagnostics import index_summary
    from hmsync.api.services.device_status import home_status
    from hmsync.api.services.proposal_count import count_waiting
    from hmsync.api.services.syncing import Syncing

    store = session.store
    stats = store.stats()  # a read, so it contacts the relays first
    Syncing(store).await_outcomes()
    sync, index = store.sync_status(), store.index_status()
    (key, keeper, location), background = home_status(store.home), describe(store.home)
    warnings = [check for check in (key, location) if check.result != "ok"]
    report = {
        **asdict(sync),
        "home": store.home,
        "key": keeper,
        "memories": stats.memories,
        "conflicts": stats.conflicts,
        "proposals": (proposals := count_waiting(store)),
        "index": index,
        "pending": sum(space.pending for space in sync.spaces),
        "relays": [relay for space in sync.spaces for relay in space.relays],
        "background": background,
        "warnings": [f"{check.detail} {check.next_step}" for check in warnings],
    }
    said: set[str] = set()
    lines = [
        _row("Device", sync.device),
        _row("Home", store.home),
        _row("Key", key.detail),
        _row("Memories", f"{stats.memories:,}"),
        _row("Model", index_summary(index)),
        _row(
            "Background", f"running, process {background['pid']}" if background else "not running"
        ),
        *(line for space in sync.spaces for line in _space_lines(space, said)),
        *[f"Proposals that wait: {proposals:,} (`hmsync proposal list`)"] * bool(proposals),
        *_advice(stats, warnings, sync.recovery_key_seen),
    ]
    session.emit(report, lines)
    show_new_announcements(session)


@command(memories)
def stats(session: Session) -> None:
    """Count memories by kind, layer, project and space."""
    stats = session.store.stats()
    lines = [
        _row("Memories", f"{stats.memories:,} active, {stats.pinned:,} of them pinned"),
        _row("Not active", f"{stats.superseded:,} superseded, {stats.forgotten:,} forgotten"),
        _row("Kinds", _breakdown(stats.by_kind)),
        _row("Layers", _breakdown({f"L{n}": count for n, count in stats.by_layer.items()})),
        _row("Projects", _breakdown(stats.by_project)),
        _row("Spaces", _breakdown(stats.by_space)),
        _row("Span", f"{when(stats.oldest)} to {when(stats.newest)}" if stats.oldest else "none"),
        _row("Database", f"{(stats.database_bytes or 0) / 1e6:,.1f} MB"),
    ]
    if stats.users:
        lines.append(_row("End users", f"{stats.users:,}, whose memories are not counted above"))
    session.emit(stats, lines)


def _row(name: str, value: object) -> str:
    return f"{dim(name.ljust(10))}  {one_line(value)}"


def _breakdown(counts: Mapping[str, Any]) -> str:
    shown = [f"{name} {count:,}" for name, count in counts.items()][:_BREAKDOWN_ITEMS_MAX]
    rest = [f"and {len(counts) - len(shown):,} more"] if len(counts) > len(shown) else []
    return ", ".join(shown + rest) or "none"


def _space_lines(space: SpaceStatus, said: set[str]) -> Iterator[str]:
    if space.id is None and access_key():
        yield f"\n{space.name}: this job's exchanges and handoffs, which are sent nowhere."
        return
    if space.id is None:
        yield f"\n{space.name}: only on this device. `hmsync connect` syncs it with others."
        return
    role = space.role or "no longer a member"
    yield f"\n{one_line(space.name)}: {role}, {counted(space.devices, 'device')}"
    for relay in space.relays:
        # The line on being read-only says why a relay refuses a device that is out.
        is_out = relay.state == "refused" and space.role is None and space.read_only
        shown = replace(relay, problem=None) if is_out else relay
        yield from (f"  {line}" for line in relay_lines(shown, said))
    troubles = {
        "Waiting to be sent": space.pending,
        "Entries that no relay has supplied": space.gaps,
        "Entries held for review (`hmsync device held list`)": space.held,
        "Purged by others, with your work in them (`hmsync memory purged`)": space.restorable,
        "Changes that wait for a key or an upgrade": space.unreadable,
    }
    yield from (f"  {name}: {count:,}" for name, count in troubles.items() if count)
    yield from (f"  {one_line(note)}" for note in space.notes)
    yield from (f"  Warning: {one_line(warning)}" for warning in space.warnings)
    if space.read_only:
        yield f"  Read-only. {one_line(space.read_only)}"


def _advice(stats: Stats, warnings: list[Check], recovery_key_seen: bool) -> list[str]:
    advice = [
        check.next_step if check.name == "Key" else f"{check.detail} {check.next_step}"
        for check in warnings
    ]
    if stats.conflicts:
        advice.append(
            f"{counted(stats.conflicts, 'conflict')} to resolve: see `hmsync memory conflicts`."
        )
    if not recovery_key_seen and not access_key():
        advice.append(
            "You have not seen your recovery key. Run `hmsync home recovery-key` and keep it."
        )
    return ["", *map(one_line, advice)] if advice else []
