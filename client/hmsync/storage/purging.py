"""Deciding what a purge takes, and taking it. A doubtful request takes nothing."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from hmsync.model.errors import InvalidInput, StorageFailed
from hmsync.model.filters import OWNER, Filters, Scope, parse_filters
from hmsync.model.kinds import Layer
from hmsync.model.memory import PERSONAL
from hmsync.model.reports import Purge
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef

_PREVIEWED = 20


def chosen_filters(
    scope: Scope, ids: Sequence[str] | None, filters: Mapping[str, Any], *, everything: bool
) -> Filters | None:
    """The filters to purge by, or None to purge by `ids`."""
    narrowed = any(name != "space" for name in filters)
    if [ids is not None, narrowed, everything].count(True) != 1 or (ids is not None and filters):
        raise InvalidInput(
            "Nothing was purged: it is not clear which memories are meant.",
            "Give either ids, or filters, or ask for everything.",
        )
    return _strict_filters(filters, scope) if ids is None else None


def find_all(core: Core, scope: Scope, ids: Sequence[str]) -> list[MemoryRef]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InvalidInput("Nothing was purged: `ids` is not a list.", "Give a list of ids.")
    with core.db.read():
        return list(dict.fromkeys(core.reader.find(id, scope) for id in ids))


def purge_all(core: Core, doomed: Sequence[MemoryRef]) -> None:
    """Purge in short transactions, then vacuum. Each takes its memories' derived ones along."""

    def purge(refs: Sequence[MemoryRef]) -> None:
        for space in sorted({ref.space for ref in refs}):
            core.ledger.purge(
                core.spaces.get(space), [ref.id for ref in refs if ref.space == space]
            )

    try:
        core.eraser.in_steps(doomed, purge)
    except StorageFailed as error:
        if not (done := sum(core.ledger.is_purged(ref.space, ref.id) for ref in doomed)):
            raise
        raise type(error)(
            f"Only {done:,} of {len(doomed):,} memories were purged. {error.problem}",
            error.next_step,
        ) from error
    core.eraser.secure_vacuum()


def describe(core: Core, doomed: list[MemoryRef], *, dry_run: bool) -> Purge:
    erased = sum(
        len(core.ledger.with_derived(space, (p.id for p in doomed if p.space == space)))
        for space in {ref.space for ref in doomed}
    )
    preview = core.reader.memories(ref.row for ref in doomed[:_PREVIEWED])
    return Purge(dry_run, [p.id for p in doomed], erased - len(doomed), list(preview.values()))


def _strict_filters(arguments: Mapping[str, Any], scope: Scope) -> Filters:
    for name, value in arguments.items():
        # Elsewhere an empty filter is no filter. Here it is more likely an unset variable.
        if value is None or value in ("", [], (), set()) or str(value).isspace():
            raise InvalidInput(f"Nothing was purged: `{name}` is empty.", "Give it a value.")
    filters = parse_filters({"status": "any", "layer": tuple(map(int, Layer)), **arguments}, scope)
    # An end user is erased wherever the application wrote.
    return replace(filters, space=filters.space or PERSONAL) if scope == OWNER else filters
