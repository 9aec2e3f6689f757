"""Merging texts that were edited at the same time, a whole line at a time."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

# difflib is quadratic or worse. Past this, the changed stretch counts as one change.
_DIFFED_LINES_MAX = 2_000


class _Hunk(NamedTuple):
    """Lines `start` to `end` of the base become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merge_texts(base: str, sides: Sequence[str]) -> str | None:
    """`base` with every side's changes, or None if two sides touch the same lines."""
    base_lines = base.split("\n")
    diffs = [_diff(base_lines, side.split("\n")) for side in sides]
    for ours, theirs in combinations(diffs, 2):
        if any(_collide(one, other) for one in ours for other in theirs):
            return None
    return "\n".join(_replay(base_lines, diffs))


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


def _replay(base: list[str], diffs: list[list[_Hunk]]) -> list[str]:
    from pycrdt import Array, Doc

    merged: Doc[Array[str]] = Doc(client_id=0)
    merged.get("lines", type=Array).extend(base)
    base_update, base_state = merged.get_update(), merged.get_state()
    replayed: set[_Hunk] = set()
    # Client ids order the lines that several sides insert at one place.
    for client_id, hunks in enumerate(diffs, start=1):
        side: Doc[Array[str]] = Doc(client_id=client_id)
        lines = side.get("lines", type=Array)
        side.apply_update(base_update)
        for hunk in sorted(set(hunks) - replayed, reverse=True):
            # New lines go in before the old ones leave, so that they stay inside the hunk.
            position = min(hunk.start + 1, hunk.end)
            for offset, line in enumerate(hunk.lines):
                lines.insert(position + offset, line)
            if hunk.end > hunk.start:
                del lines[position + len(hunk.lines) : hunk.end + len(hunk.lines)]
                del lines[hunk.start]
        replayed.update(hunks)
        merged.apply_update(side.get_update(base_state))
    return list(merged.get("lines", type=Array))
