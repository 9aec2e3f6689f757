"""hmsync's own export: a memory a line, with the edits that it is made of."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hmsync.transfer import limits
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.records import EXPORT_FORMAT, Exported, Item, Problem, Reading, shaped
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded, json_lines


def is_labelled(value: dict[str, Any]) -> bool:
    return str(value.get("format")).startswith("hmsync-export-")


def is_line(value: dict[str, Any]) -> bool:
    return is_labelled(value) and "edits" in value


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for number, value in json_lines(source, bytes_max=limits.HISTORY_BYTES_MAX):
        if isinstance(value, Problem):
            yield value
        else:
            yield from guarded(partial(_items, value, number), number)


def _items(value: object, number: int) -> Iterator[Item]:
    shown = shaped(value, dict[str, Any])
    if not is_line(shown):
        raise Unreadable("The line is not from an hmsync export. Import it from a file of its own.")
    if shown["format"] != EXPORT_FORMAT:
        raise Unreadable("A newer hmsync wrote this line. Upgrade hmsync on this device.")
    yield shaped(shown | {"line": number, "shown": shown}, Exported)
