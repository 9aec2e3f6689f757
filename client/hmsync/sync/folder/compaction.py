"""Replacing packs: to erase from them, and to keep their number small.

A replacement is written into this device's subfolder before the originals are deleted. A device
that sees the deletions first writes the missing items again, so no order of arrival loses any.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate

from msgspec.structs import replace

from hmsync.sync.folder.contents import Contents
from hmsync.sync.folder.packs import Packed
from hmsync.sync.tables import folder_index
from hmsync.sync.tables.folder_index import File

# Packs of like size are merged sixteen at a time until they reach 1 MiB. So a device keeps at most
# 45 smaller ones, and a byte is written about four times.
_MERGED_AT_ONCE = 16
_SMALLEST_BYTES = 2048  # about what one short memory makes
_FULL_BYTES = 1024 * 1024
_MERGED_BYTES_MAX = 4 * _FULL_BYTES


def run(contents: Contents) -> None:
    _erase(contents)
    own = contents.folder.subfolder(contents.device) + "/"
    while batch := plan_merge(f for f in contents.indexed().values() if f.path.startswith(own)):
        _replace(contents, batch, {}, ())
    if damaged := [file.path for file in contents.indexed().values() if file.state == "damaged"]:
        contents.delete(damaged)  # their items were queued again when that was found
    contents.folder.delete_abandoned()


def plan_merge(own: Iterable[File]) -> list[File]:
    """The next packs to merge into one, if any. Sizes within a factor of eight are alike."""
    alike: dict[int, list[File]] = defaultdict(list)
    for file in own:
        if file.state == "whole" and file.size < _FULL_BYTES:
            alike[max(file.size, _SMALLEST_BYTES).bit_length() // 3].append(file)
    batch = next((files for files in alike.values() if len(files) >= _MERGED_AT_ONCE), [])
    totals = accumulate(file.size for file in batch)
    return [file for file, total in zip(batch, totals, strict=True) if total <= _MERGED_BYTES_MAX]


def _erase(contents: Contents) -> None:
    """Drops purged chunks and spent invites from every device's packs: theirs may be lost."""
    with contents.db.read() as sql:
        chunks = folder_index.erased_chunks(sql, contents.link)
        invites = folder_index.invites(sql, contents.link)
    spent = [row for row in invites if contents.roster.access(row.id, contents.now) == "removed"]
    erased: dict[bytes, set[int]] = defaultdict(set)
    for _, entry, index in chunks:
        erased[entry].add(index)
    paths = {path for path, _, _ in chunks} | {row.path for row in spent}
    for file in contents.indexed().values():
        if file.path in paths:
            _replace(contents, [file], erased, {row.id for row in spent})


def _replace(
    contents: Contents,
    files: Sequence[File],
    erased: Mapping[bytes, Collection[int]],
    spent: Collection[bytes],
) -> None:
    """Each item keeps its place in the log, so that this device does not receive it again."""
    kept: dict[Packed, int | None] = {}
    replaced = []
    for file in files:
        if pack := contents.read(file.path):
            replaced.append(file.path)
            with contents.db.read() as sql:
                sequences = folder_index.sequences_in(sql, file.id)
            for number, each in enumerate(pack.items):
                if each.kind != "invite" or each.id not in spent:
                    kept.setdefault(_without(each, erased.get(each.id, ())), sequences.get(number))
    if kept:
        contents.write(list(kept), replaced, list(kept.values()))
    else:
        contents.delete(replaced)


def _without(packed: Packed, erased: Collection[int]) -> Packed:
    chunks = (b"" if index in erased else chunk for index, chunk in enumerate(packed.item.chunks))
    return replace(packed, item=replace(packed.item, chunks=tuple(chunks)))
