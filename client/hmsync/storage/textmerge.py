"""Merging texts that were edited at the same time, a whole line at a time."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations, pairwise
from typing import NamedTuple

# difflib is quadratic or worse. Past this, the changed stretch counts as one change.
_DIFFED_LINES_MAX = 2_000
_HUNKS_MAX = 500


class _Hunk(NamedTuple):
    """Lines `start` to `end` of the base become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merge_texts(base: str, sides: Sequence[str]) -> str | None:
    """`base` with every side's changes, or None if they touch the same lines or too many."""
    base_lines = base.split("\n")
    diffs = [_diff(base_lines, side.split("\n")) for side in sides]
    if sum(map(len, diffs)) > _HUNKS_MAX:
        return None
    for ours, theirs in combinations(diffs, 2):
        if any(_collide(one, other) for one in ours for other in theirs):
            return None
    return _replay(base_lines, diffs)


def _diff(base: list[str], side: list[str]) -> list[_Hunk]:
    start = _shared_length(base, side)
    tail = _shared_length(base[start:][::-1], side[start:][::-1])
    old, new = base[start : len(base) - tail], side[start : len(side) - tail]
    if max(len(old), len(new)) > _DIFFED_LINES_MAX:
        return [_Hunk(start, start + len(old), tuple(new))]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [
        _Hunk(start + old_start, start + old_end, tuple(new[new_start:new_end]))
        for step, old_start, old_end, new_start, new_end in steps
        if step != "equal"
    ]


def _shared_length(one: list[str], other: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _collide(one: _Hunk, other: _Hunk) -> bool:
    return one != other and one.start < other.end and other.start < one.end


def _replay(base: list[str], diffs: list[list[_Hunk]]) -> str:
    """Each item of the array is a run of lines: pycrdt crashes on tens of thousands of items."""
    from pycrdt import Array, Doc

    cuts = sorted({0, len(base)} | {cut for hunks in diffs for hunk in hunks for cut in hunk[:2]})
    place_of = {cut: 2 * number for number, cut in enumerate(cuts)}
    # An empty item follows each run. A replacement goes before it and an insertion after it.
    items = [item for a, b in pairwise(cuts) for item in (_run(base[a:b]), "")]
    merged: Doc[Array[str]] = Doc(client_id=0)
    merged.get("runs", type=Array).extend(items)
    base_update, base_state = merged.get_update(), merged.get_state()
    replayed: set[_Hunk] = set()
    # Client ids order the lines that several sides insert at one place.
    for client_id, hunks in enumerate(diffs, start=1):
        side: Doc[Array[str]] = Doc(client_id=client_id)
        runs = side.get("runs", type=Array)
        side.apply_update(base_update)
        for start, end, lines in sorted(set(hunks) - replayed, reverse=True):
            runs.insert(place_of[start] + (end > start), _run(lines))
            if end > start:
                del runs[place_of[start]]
        replayed.update(hunks)
        merged.apply_update(side.get_update(base_state))
    return "".join(merged.get("runs", type=Array)).removesuffix("\n")


def _run(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
