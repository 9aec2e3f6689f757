"""From a memory's edits to its state, the same on every device whatever order they came in.

Each field, and each tag or link, is a slot. An edit names the edits that it supersedes, and those
that set a slot and are not superseded there are the slot's heads.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from hmsync.model.edits import Edit
from hmsync.model.limits import TEXT_BYTES_MAX
from hmsync.model.state import State, Usage
from hmsync.storage.textmerge import merge_texts

POINTERS = ("parent", "superseded_by")

# Merging compares every pair of sides. More rivals than this are kept whole instead.
_MERGED_SIDES_MAX = 16

Slot = str | tuple[str, str]


class Signed(NamedTuple):
    """An edit, with the person who signed it."""

    id: bytes
    edit: Edit
    author: str


class _Write(NamedTuple):
    id: bytes
    edit: Edit
    value: Any


def fold(edits: Iterable[Signed]) -> State | None:
    """The state that `edits` describe, or None while none of them has brought a text."""
    unordered = list(edits)
    if not unordered:
        return None
    if len(unordered) == 1 and (state := _just_created(*unordered[0])):
        return state
    ordered = _in_order(unordered)
    slots = _writes_by_slot(ordered)
    if "text" not in slots:
        return None
    texts = slots.pop("text")
    first = next((signed for signed in ordered if signed.edit.creates), ordered[0])
    text, conflict = _resolve_text(texts)
    state = State(
        id=first.edit.memory,
        text=text,
        conflict=conflict,
        author=first.author,
        at=first.edit.time,
        created_at=first.edit.time,
        updated_at=max(e.time for _, e, _ in ordered if e.fields or e.added or e.removed),
        usage=tuple(Usage(e.time, e.counters) for _, e, _ in ordered if e.counters),
    )
    members: dict[str, list[str]] = defaultdict(list)
    for slot, writes in slots.items():
        heads = _heads(writes)
        # A keyed memory may be created again on a device that has not seen it change.
        heads = [head for head in heads if not head.edit.creates] or heads
        if isinstance(slot, tuple):
            if any(head.value for head in heads):
                members[slot[0]].append(slot[1])
        elif slot == "forgotten":
            state.forgotten_at = max((h.edit.time for h in heads if h.value), default=None)
        else:
            setattr(state, slot, heads[-1].value)
            if slot in POINTERS:
                state.pointer_edits[slot] = heads[-1].id
    for name, values in members.items():
        setattr(state, name, tuple(values))
    return state


def _just_created(id: bytes, edit: Edit, author: str) -> State | None:
    """Most memories are one plain edit, which has no rivals."""
    if not edit.creates or edit.removed or edit.counters or "forgotten" in edit.fields:
        return None
    time = edit.time
    values: dict[str, Any] = {"at": time, **edit.fields}
    for name, members in cast("Mapping[str, tuple[str, ...]]", edit.added).items():
        values[name] = tuple(dict.fromkeys(members))
    state = State(id=edit.memory, author=author, created_at=time, updated_at=time, **values)
    for name in POINTERS:
        if name in values:
            state.pointer_edits[name] = id
    return state


def heads_by_slot(edits: Iterable[Signed]) -> dict[Slot, tuple[bytes, ...]]:
    slots = _writes_by_slot(_in_order(edits))
    return {slot: tuple(sorted({head.id for head in _heads(slots[slot])})) for slot in slots}


def superseded_by(edit: Edit, earlier: Iterable[Signed]) -> tuple[bytes, ...]:
    """The ids that `edit` must name, to beat all of `earlier`."""
    return heads_under(edit, heads_by_slot(earlier))


def heads_under(edit: Edit, heads: Mapping[Slot, tuple[bytes, ...]]) -> tuple[bytes, ...]:
    """The heads of the slots that `edit` writes."""
    return tuple(sorted({id for slot, _ in slots_of(edit) for id in heads.get(slot, ())}))


def sources_of(edits: Sequence[Signed]) -> list[str]:
    """What its creators derived a memory from. Anyone else could tie it to one to be purged."""
    creators = {signed.author for signed in edits if signed.edit.creates}
    own = (signed.edit for signed in edits if signed.author in creators)
    return list(dict.fromkeys(id for edit in own for id in edit.added.get("derived_from", ())))


def text_versions(edits: Iterable[Signed]) -> list[Signed]:
    """The edits that wrote a text, each after those that it supersedes, else by time."""
    by_id = {signed.id: signed for signed in _in_order(edits) if "text" in signed.edit.fields}
    versions: dict[bytes, Signed] = {}
    pending = list(reversed(by_id))
    while pending:
        signed = by_id[pending[-1]]
        earlier = [id for id in signed.edit.supersedes if id in by_id and id not in versions]
        if earlier:
            pending.extend(earlier)
        else:
            versions.setdefault(pending.pop(), signed)
    return list(versions.values())


def _in_order(edits: Iterable[Signed]) -> list[Signed]:
    return sorted(edits, key=lambda signed: (signed.edit.time, signed.id))


def slots_of(edit: Edit) -> Iterator[tuple[Slot, Any]]:
    yield from edit.fields.items()
    for members, present in ((edit.removed, False), (edit.added, True)):
        for name, values in cast("Mapping[str, tuple[str, ...]]", members).items():
            for value in values:
                yield (name, value), present


def _writes_by_slot(ordered: list[Signed]) -> dict[Slot, list[_Write]]:
    slots: dict[Slot, list[_Write]] = {}
    for id, edit, _ in ordered:
        for slot, value in slots_of(edit):
            slots.setdefault(slot, []).append(_Write(id, edit, value))
    return slots


def _heads(writes: list[_Write]) -> list[_Write]:
    """Never empty for a slot that was written: ids are hashes, so they cannot form a cycle."""
    if len(writes) == 1:
        return writes
    superseded = {id for write in writes for id in write.edit.supersedes}
    return [write for write in writes if write.id not in superseded]


def _resolve_text(writes: list[_Write]) -> tuple[str, tuple[str, ...]]:
    """The text to show, and every rival version if they cannot be merged."""
    if len(writes) == 1:
        return writes[0].value, ()
    texts, parents = _text_graph(writes)
    superseded = {parent for ids in parents.values() for parent in ids}
    heads = [id for id in texts if id not in superseded]
    sides = list(dict.fromkeys(texts[id] for id in heads))
    if len(sides) == 1:
        return sides[0], ()
    if len(sides) <= _MERGED_SIDES_MAX:
        bases = {texts[id] for id in _latest_common_ancestors(heads, parents)}
        merged = merge_texts(bases.pop(), sides) if len(bases) == 1 else None
        if merged and not merged.isspace() and len(merged.encode()) <= TEXT_BYTES_MAX:
            return merged, ()
    return texts[heads[-1]], tuple(sides)


def _text_graph(writes: list[_Write]) -> tuple[dict[bytes, str], dict[bytes, set[bytes]]]:
    """Each version's text and parents. Creations with equal texts count as one version."""
    creations: dict[str, bytes] = {}
    version_of = {
        id: creations.setdefault(text, id) if edit.creates else id for id, edit, text in writes
    }
    texts = {version_of[write.id]: write.value for write in writes}
    parents = {
        version_of[id]: {version_of[parent] for parent in edit.supersedes if parent in version_of}
        for id, edit, _ in writes
    }
    return texts, parents


def _latest_common_ancestors(heads: list[bytes], parents: dict[bytes, set[bytes]]) -> set[bytes]:
    common = set.intersection(*(_ancestors(head, parents) for head in heads))
    return common - {parent for id in common for parent in parents[id]}


def _ancestors(version: bytes, parents: dict[bytes, set[bytes]]) -> set[bytes]:
    found: set[bytes] = set()
    frontier = parents[version]
    while frontier:
        found |= frontier
        frontier = {parent for id in frontier for parent in parents[id]} - found
    return found
