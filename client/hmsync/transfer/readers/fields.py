"""A memory's fields under the names that people give them, in JSON or in front matter."""

from datetime import datetime
from typing import Any

import msgspec

from hmsync.transfer.records import DateOrder, Record, shaped
from hmsync.transfer.times import parse_time

_TIME_NAMES = ("at", "timestamp", "created_at", "createdat", "created", "date", "time")
_OTHER_NAMES = {"role": "speaker", "session_id": "session", "tag": "tags", "metadata": "meta"}


class Fields(msgspec.Struct):
    kind: str = "note"
    importance: float | None = None
    pinned: bool = False
    tags: list[str] = []
    project: str | None = None
    session: str | None = None
    speaker: str | None = None
    at: datetime | None = None
    meta: dict[str, Any] = {}

    def record(self, key: str, text: str) -> Record:
        return Record(key=key, text=text, **msgspec.structs.asdict(self))


def fields_of(given: dict[str, Any], dates: DateOrder | None) -> Fields:
    """Whatever is not a field of a memory is kept in `meta`."""
    known: dict[str, Any] = {}
    extra = {name: value for name, value in given.items() if value not in (None, "")}
    if time_name := find_name(extra, *_TIME_NAMES):
        known["at"] = parse_time(extra.pop(time_name), dates)
    for name in list(extra):
        field = _OTHER_NAMES.get(plain_name(name), plain_name(name))
        if field in Fields.__struct_fields__ and field not in known:
            known[field] = _tidy(field, extra.pop(name))
    fields = shaped(known, Fields)
    fields.meta = extra | fields.meta
    return fields


def plain_name(name: object) -> str:
    return str(name).strip().lower()


def find_name(given: dict[str, Any], *names: str) -> str | None:
    """How `given` spells the first of `names` that it has a value for."""
    spellings = {plain_name(name): name for name, value in given.items() if value is not None}
    return next((spellings[name] for name in names if name in spellings), None)


def _tidy(field: str, value: Any) -> Any:
    if field == "tags":
        tags = value.split(",") if isinstance(value, str) else value
        if isinstance(tags, list):
            return [name for tag in tags if (name := str(tag).strip().removeprefix("#"))]
    elif field in ("project", "session", "speaker") and isinstance(value, int):
        return str(value)
    elif field == "pinned" and isinstance(value, str):
        return {"yes": True, "no": False}.get(plain_name(value), plain_name(value))
    elif field == "kind" and isinstance(value, str):
        return plain_name(value)
    return value
