"""Checking what callers pass in, before anything is stored."""

import math
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from hmsync.model import limits
from hmsync.model.errors import InvalidInput
from hmsync.model.times import MICROS_MAX, MICROS_MIN, to_micros

T = TypeVar("T")

Label = Annotated[str, Meta(max_length=limits.LABEL_CHARS_MAX)]
Title = Annotated[str, Meta(max_length=limits.TITLE_CHARS_MAX)]
Tags = Annotated[tuple[Label, ...], Meta(max_length=limits.TAGS_MAX)]
Ids = Annotated[tuple[Label, ...], Meta(max_length=limits.LINKS_MAX)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Time = Annotated[datetime, Meta(tz=True)]

_SURROGATE = re.compile("[\ud800-\udfff]")
_MEMBER = re.compile("Object (?:contains unknown|missing required) field `(.*)`", re.DOTALL)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def parse(values: Mapping[str, Any], shape: type[T]) -> T:
    """Read named arguments into a struct, or say which one is wrong."""
    try:
        return msgspec.convert(values, shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise refusal(error, "Correct that argument and try again.") from None


def refusal(error: Exception, next_step: str) -> InvalidInput:
    """msgspec's complaint, which gives the field in its message alone."""
    complaint, path = [*str(error).rsplit(" - at `$", 1), ""][:2]
    member = _MEMBER.fullmatch(complaint)
    field = (path.partition("`")[0] + (f".{member[1]}" if member else "")).removeprefix(".")
    return InvalidInput(f"{error}.".replace("`$.", "`"), next_step, field or None)


def check_unicode(name: str, value: str) -> None:
    if not value.isascii() and (found := _SURROGATE.search(value)):
        raise InvalidInput(
            f"`{name}` is not valid Unicode: character {found.start() + 1} is a lone surrogate.",
            "Decode it with the right encoding, or convert it to UTF-8.",
            name,
        )


def check_text(text: str) -> None:
    if not text or text.isspace():
        raise InvalidInput("The text is empty.", "Give the text to remember.", "text")
    check_unicode("text", text)
    if (size := len(text.encode())) > limits.TEXT_BYTES_MAX:
        raise InvalidInput(
            f"The text is {size:,} bytes, and a memory holds at most {limits.TEXT_BYTES_MAX:,}.",
            "Split it into several memories under one parent.",
            "text",
        )


def check_label(name: str, value: object) -> None:
    """A label is one line of text, if it is given at all."""
    if value is None or (isinstance(value, str) and value.isprintable() and value.strip()):
        return
    if not isinstance(value, str):
        raise InvalidInput(f"`{name}` cannot be {value!r:.40}.", "Give it as a string.", name)
    check_unicode(name, value)
    if not value.strip():
        raise InvalidInput(f"`{name}` is empty.", "Give it a value, or leave it out.", name)
    if _CONTROL.search(value):
        raise InvalidInput(
            f"`{name}` holds a line break or another control character.",
            "Give it as one line.",
            name,
        )


def check_time(name: str, time: datetime | None) -> None:
    if time is not None and not MICROS_MIN <= to_micros(time) <= MICROS_MAX:
        raise InvalidInput(
            f"`{name}` is out of range.", "Give a time in the years 2 to 9998.", name
        )


def meta_to_json(meta: Mapping[str, Any]) -> str:
    """Encode `meta`, refusing whatever would not come back as it went in."""
    _check_json_value(meta, depth=1)
    encoded = msgspec.json.encode(meta)
    if len(encoded) > limits.META_BYTES_MAX:
        raise InvalidInput(
            f"`meta` is {len(encoded):,} bytes, and the limit is {limits.META_BYTES_MAX:,}.",
            "Put long content in the text.",
            "meta",
        )
    return encoded.decode()


def _check_json_value(value: object, depth: int) -> None:
    if depth > limits.META_DEPTH_MAX and isinstance(value, list | tuple | dict):
        raise InvalidInput(
            f"`meta` is nested more than {limits.META_DEPTH_MAX} levels deep.",
            "Flatten it.",
            "meta",
        )
    match value:
        case None | bool():
            pass
        case str() if type(value) is str:
            check_unicode("meta", value)
        case int() if value.bit_length() <= limits.META_INTEGER_BITS_MAX:
            pass
        case float() if type(value) is float and math.isfinite(value):
            pass
        case list() | tuple():
            for item in value:
                _check_json_value(item, depth + 1)
        case dict() if all(isinstance(key, str) for key in value):
            for item in (*value, *value.values()):
                _check_json_value(item, depth + 1)
        case _:
            raise InvalidInput(
                f"`meta` holds a {type(value).__name__} that JSON cannot keep exactly.",
                "Use strings, finite numbers, booleans, None, lists, and dicts with string keys.",
                "meta",
            )


def depth_of(value: object) -> int:
    """How many lists and dicts enclose the innermost value."""
    if not isinstance(value, list | dict) or not value:
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value))


def check_count(name: str, value: object, most: int = 2**62) -> None:
    if type(value) is not int or not 0 <= value <= most:
        raise InvalidInput(
            f"`{name}` cannot be {value!r:.40}.", f"Give a whole number from 0 to {most:,}.", name
        )
