"""Makes a record from another product fit to store: redacted, valid Unicode and within limits."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from hmsync.api.services.transfer.destination import OFF_THE_RECORD
from hmsync.model import limits as memory_limits
from hmsync.model.redaction import REDACTED, redact, without_private
from hmsync.transcripts import is_withheld
from hmsync.transfer import limits
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.records import NOTE_NAME, ImportedTurn, Item, Record, Storable

# Programs that cut text by UTF-16 units leave half of an emoji behind.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
# Every message of a conversation repeats its session, project and title.
_redact_label = lru_cache(maxsize=64)(redact)
_LABEL_CHARS_CACHED = 200


class Cleaner:
    """Cleans one record. Afterwards, `redacted` says whether it held a credential."""

    redacted = False

    def clean(self, item: Storable) -> Storable:
        if isinstance(item, ImportedTurn):
            return self._turn(item)
        return self._record(item) if isinstance(item, Record) else item

    def _turn(self, imported: ImportedTurn) -> ImportedTurn:
        """Its texts are cleaned as they are stored, which leaves its labels and the count."""
        recorded = imported.recorded
        self.redacted = REDACTED in recorded.turn.prompt or REDACTED in redact(recorded.turn.reply)
        session = self._label(recorded.session) or ""
        labelled = replace(recorded, session=session, folder=self._label(recorded.folder) or "")
        return replace(imported, recorded=labelled)

    def _record(self, record: Record) -> Record:
        title = self._label(record.title)
        text = self._text(record.text).replace("\r\n", "\n")
        is_cut = self.redacted or without_private(record.text) != record.text
        if is_cut and title and NOTE_NAME not in record.meta and _plain(title) not in _plain(text):
            # A title that was cut from the text may hold too little of a secret to recognise.
            title = None
        return replace(
            record,
            key=_HALF_CHARACTER.sub("\ufffd", record.key),
            text=text,
            title=title and title[: memory_limits.TITLE_CHARS_MAX],
            tags=[label for tag in record.tags if (label := self._label(tag))],
            project=self._label(record.project),
            session=self._label(record.session),
            speaker=self._label(record.speaker),
            meta=self._json(record.meta, 1),
        )

    def _text(self, text: str) -> str:
        whole = text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)
        whole = without_private(whole)
        safe = _redact_label(whole) if len(whole) < _LABEL_CHARS_CACHED else redact(whole)
        self.redacted |= safe != whole
        return safe

    def _label(self, label: str | None) -> str | None:
        return (label and _CONTROL.sub(" ", self._text(label)).strip()) or None

    def _json(self, value: Any, depth: int, name: str = "") -> Any:
        if depth > memory_limits.META_DEPTH_MAX:
            raise Unreadable(f"Its fields nest past the limit of {depth - 1} levels. Flatten them.")
        if isinstance(value, dict):
            return {self._text(str(k)): self._json(v, depth + 1, str(k)) for k, v in value.items()}
        if isinstance(value, list):
            return [self._json(item, depth + 1, name) for item in value]
        if not isinstance(value, str):
            return value
        # A password is known only by the name in front of it.
        opening = f'"{name}": "'
        named = self._text(f'{opening}{value}"')
        is_whole = named.startswith(opening) and named.endswith('"')
        return named[len(opening) : -1] if is_whole else self._text(value)


def on_the_record(items: Iterable[Item]) -> Iterator[Item]:
    """Leaves out each record that is all private, and what was said off the record in a chat."""
    withheld: set[str | None] = set()  # sessions, until the person's next message
    for item in items:
        if not isinstance(item, Record):
            yield item
            continue
        if (item.speaker or "").lower() in ("user", "human"):
            (withheld.add if is_withheld(item.text) else withheld.discard)(item.session)
        is_private = item.text.strip() and not without_private(item.text).strip()
        yield OFF_THE_RECORD if is_private or (item.speaker and item.session in withheld) else item


def in_parts(record: Record) -> Iterator[Record]:
    """The record itself; or, if its text is too long for one memory, with the rest as children."""
    if len(record.text) <= memory_limits.TEXT_BYTES_MAX // 4:
        yield record
        return
    first, *rest = _split(record.text)
    yield replace(record, text=first)
    for number, text in enumerate(rest, 2):
        yield replace(
            record,
            key=f"{record.key}:{number}",
            text=text,
            title=None,
            parent=record.key,
            sources=[record.key],
            place=None,
            replaces=None,
        )


def _plain(text: str) -> str:
    return " ".join(text.split())


def _split(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + limits.PART_CHARS_MAX
        if end < len(text):
            middle = end - limits.PART_CHARS_MAX // 2
            end = (text.rfind("\n", middle, end) + 1) or (text.rfind(" ", middle, end) + 1) or end
        if not text[start:end].isspace():
            yield text[start:end]
        start = end
