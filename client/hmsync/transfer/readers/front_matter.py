"""The properties at the top of a note. Whatever is wrong with them, the note is imported."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import msgspec

from hmsync.model import checks
from hmsync.model.drafts import Draft
from hmsync.model.errors import InvalidInput
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers.fields import FIELDS, fields_of
from hmsync.transfer.records import DateOrder, Problem, Record, shaped

Line = tuple[int, str]

_LINES_MAX = 2_000
_CLOSING = {"---": ("---", "..."), "+++": ("+++",)}
_NULLS = ("null", "Null", "NULL", "~")
_PROPERTY = re.compile(r"(\w[\w .-]{0,60}?)\s?[:=](?:\s+(.*)|$)")
_LINK = re.compile(r"\[\[([^\[\]|]+)(?:\|[^\[\]]*)?\]\]")
# YAML takes these for lists and mappings; editors mean links and templates.
_NOT_YAML = re.compile(r"^([^\n:]*+:[ \t]++|[ \t]*+- )((?:\[\[|\{\{).*)", re.M)


def split_front_matter(text: Iterator[Line]) -> tuple[dict[str, Any], Iterator[Line]]:
    """The properties, and the lines after them. Prose between two rules stays text."""
    start = list(islice(text, _LINES_MAX))
    lines = [line for _, line in start]
    first = next((index for index, line in enumerate(lines) if line), 0)
    closing = _CLOSING.get(lines[first], ()) if lines else ()
    last = next((i for i in range(first + 1, len(lines)) if lines[i] in closing), None)
    if last is not None:
        inside = lines[first + 1 : last]
        parse = _toml if lines[first] == "+++" else _yaml
        front = parse("\n".join(inside)) or _line_by_line(inside)
        # Obsidian leaves the two rules when the last property is removed.
        if front or not any(inside):
            given = {name: value for name, value in front.items() if value not in _NULLS}
            return given, chain(start[last + 1 :], text)
    return {}, chain(start, text)


def fields_of_note(front: dict[str, Any], dates: DateOrder | None) -> tuple[Record, list[Problem]]:
    """A property that cannot be the field of its name, like `time: 45 minutes`, goes to `meta`."""
    usable, others, warnings = {}, {}, []
    for name, value in front.items():
        link = _LINK.fullmatch(value) if isinstance(value, str) else None
        meant = link[1] if link and name.lower() == "project" else value
        try:
            _check(fields_of({name: meant}, dates))
            usable[name] = meant
        except (Unreadable, InvalidInput) as error:
            others[name] = value
            cause = f"`{name}` in the front matter sets no field, and is kept in `meta`. {error}"
            warnings.append(Problem(cause, 1, harmless=True))
    fields = fields_of(usable, dates)
    fields.meta = others | fields.meta
    return fields, warnings


def _check(fields: Record) -> None:
    shaped({name: getattr(fields, name) for name in ("text", *FIELDS)}, Draft)
    checks.check_time("at", fields.at)


def _yaml(text: str) -> dict[str, Any] | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    text = _NOT_YAML.sub(lambda found: found[1] + msgspec.json.encode(found[2]).decode(), text)
    loader = YAML(typ="base")
    with suppress(YAMLError, RecursionError, TypeError):
        # An alias can unfold to any size.
        if all(getattr(event, "anchor", None) is None for event in loader.parse(text)):
            front = loader.load(text)
            return {str(k): v for k, v in front.items()} if isinstance(front, dict) else None
    return None


def _toml(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        front: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(tomllib.loads(text)))
        return front
    return None


def _line_by_line(lines: list[str]) -> dict[str, Any]:
    """For what is not quite YAML, such as `title: Falcon: the rollout`, or a list set with tabs."""
    front: dict[str, Any] = {}
    name = ""
    for line in (line for line in lines if line and not line.startswith("#")):
        if found := _PROPERTY.fullmatch(line):
            name, value = found[1], (found[2] or "").strip("\"'")
            is_list = value.startswith("[") and value.endswith("]") and "[[" not in value
            front[name] = [v.strip(" \"'") for v in value[1:-1].split(",")] if is_list else value
        elif not name:
            return {}
        elif line.lstrip().startswith("- ") and isinstance(items := front[name] or [], list):
            front[name] = [*items, line.lstrip()[2:].strip("\"' ")]
        else:
            front[name] = f"{front[name]} {line.strip()}".strip()
    return front
