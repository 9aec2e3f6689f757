"""A memory's fields under the names that people give them, in JSON or in front matter."""

from typing import Any

from hmsync.transfer.records import DateOrder, Record, shaped
from hmsync.transfer.times import parse_time

_TIME_NAMES = ("at", "timestamp", "created_at", "createdat", "created", "date", "time")
_OTHER_NAMES = {"role": "speaker", "session_id": "session", "tag": "tags", "metadata": "meta"}
FIELDS = ("kind", "importance", "pinned", "tags", "project", "session", "speaker", "at", "meta")


def fields_of(given: dict[str, Any], dates: DateOrder | None) -> Record:
    """A record that lacks only its key and text. What is not a field is kept in `meta`."""
    known: dict[str, Any] = {}
    extra = {name: value for name, value in given.items() if value not in (None, "")}
    if time_name := find_name(extra, *_TIME_NAMES):
        known["at"] = parse_time(extra.pop(time_name), dates)
    for name in list(extra):
        field = _OTHER_NAMES.get(plain_name(name), plain_name(name))
        if field in FIELDS and field not in known:
            known[field] = _tidy(field, extra.pop(name))
    fields = shaped(known | {"key": "", "text": ""}, Record)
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
