"""Makes a record from another product fit to store: redacted, valid Unicode and within limits."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from hmsync.model import limits as memory_limits
from hmsync.model.redaction import redact
from hmsync.transfer import limits
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.records import Record

# Programs that cut text by UTF-16 units leave half of an emoji behind.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
# Every message of a conversation repeats its session, project and title.
_redact_label = lru_cache(maxsize=64)(redact)
_LABEL_CHARS_CACHED = 200


class Cleaner:
    """Cleans one record. Afterwards, `redacted` says whether it held a credential."""

    redacted = False

    def clean(self, record: Record) -> Record:
        title = self._label(record.title)
        text = self._text(record.text).replace("\r\n", "\n")
        if self.redacted and title and " ".join(title.split()) not in " ".join(text.split()):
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
