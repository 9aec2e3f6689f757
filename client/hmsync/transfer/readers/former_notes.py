"""0.1.0 stored tables and SpecStory's files as notes. What was purged then must stay out now."""

from bisect import bisect_right
from contextlib import suppress

from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers import notes
from hmsync.transfer.records import Reading, Record
from hmsync.transfer.sources import Source


class FormerNotes:
    def __init__(self, source: Source, reading: Reading) -> None:
        self._first_lines: list[int] = []
        self._keys: list[str] = []
        with suppress(Unreadable):  # The file's own reader reports it.
            for note in notes.read(source, reading):
                if isinstance(note, Record):
                    self._first_lines.append(note.line or 0)
                    self._keys.append(note.nameless_key or note.key)

    def keys_holding(self, first: int, last: int | None) -> list[str]:
        """Of the notes that held any of these lines. With no `last`, up to the file's end."""
        start = max(bisect_right(self._first_lines, first) - 1, 0)
        return self._keys[start : None if last is None else bisect_right(self._first_lines, last)]
