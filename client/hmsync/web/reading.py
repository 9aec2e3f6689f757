"""Turning a request's query string and body into checked values."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import UNSET, Struct, inspect

from hmsync.model.checks import check_unicode, refusal
from hmsync.model.errors import InvalidInput
from hmsync.model.times import TIME_FORMS, parse_time, system_clock

T = TypeVar("T", bound=Struct)

Query = Sequence[tuple[str, str]]

_SEE_THE_DESCRIPTION = "Correct the request; /openapi.json describes it."
_WRITE_A_TIME = f"{TIME_FORMS} In an address, write + as %2B."
_TIMES = ("at", "valid_until", "since", "until", "as_of")


def split_query(encoded: str) -> Query:
    """Bytes that are not UTF-8 are refused: replacing them could make two users' names one."""
    query = parse_qsl(encoded, keep_blank_values=True, errors="surrogateescape")
    for name, value in query:
        check_unicode("query", name)
        check_unicode(name, value)
    return query


def read_query(query: Query, shape: type[T]) -> T:
    values: dict[str, Any] = {}
    for name, value in query:
        if name in _list_fields(shape):
            values.setdefault(name, []).append(value)
        elif name in values:
            raise InvalidInput(f"`{name}` is given twice.", "Give it once.", name)
        else:
            values[name] = value
    # Only values that cannot be text are converted, so that user=null is the user "null".
    texts = {name: value for name, value in values.items() if name in _text_fields(shape)}
    try:
        return msgspec.structs.replace(msgspec.convert(values, shape, strict=False), **texts)
    except msgspec.ValidationError as error:
        raise _invalid(error) from None


def read_body(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body.removeprefix(BOM_UTF8) or b"{}", type=shape)
    except msgspec.ValidationError as error:
        raise _invalid(error) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"`body` is not valid JSON: {error}.", "Send one JSON object, in UTF-8.", "body"
        ) from None


def given(request: Struct) -> dict[str, Any]:
    """The fields that have a value, as keyword arguments."""
    fields = arguments(request)
    return {name: value for name, value in fields.items() if value is not None and value != ()}


def arguments(request: Struct) -> dict[str, Any]:
    """The fields that are set, even to null, with times as datetimes."""
    return {
        name: _time(name, value) if name in _TIMES and value is not None else value
        for name, value in msgspec.structs.asdict(request).items()
        if value is not UNSET
    }


def _time(name: str, text: str) -> datetime:
    with suppress(msgspec.ValidationError):  # RFC 3339 and Unix times
        if (time := msgspec.convert(text, datetime, strict=False)).tzinfo:
            return time
    # A bare + in an address arrives as a space, which would turn three days ahead into ago.
    if not text.startswith(" "):
        with suppress(InvalidInput):
            return parse_time(text, system_clock(), end=name in ("until", "as_of"))
    raise InvalidInput(f"`{name}` is not a time: {text!r:.60}.", _WRITE_A_TIME, name)


def _invalid(error: msgspec.ValidationError) -> InvalidInput:
    refused = refusal(error, _SEE_THE_DESCRIPTION)
    if refused.field:
        return refused
    return InvalidInput(f"{error} - at `body`.", _SEE_THE_DESCRIPTION, "body")


@cache
def _list_fields(shape: type[Struct]) -> set[str]:
    return _fields_taking(shape, inspect.CollectionType)


@cache
def _text_fields(shape: type[Struct]) -> set[str]:
    return _fields_taking(shape, inspect.StrType) - _list_fields(shape)


def _fields_taking(shape: type[Struct], kind: type[inspect.Type]) -> set[str]:
    described = inspect.type_info(shape)
    assert isinstance(described, inspect.StructType)
    return {field.name for field in described.fields if _takes(field.type, kind)}


def _takes(described: inspect.Type, kind: type[inspect.Type]) -> bool:
    if isinstance(described, inspect.Metadata):
        return _takes(described.type, kind)
    if isinstance(described, inspect.UnionType):
        return any(_takes(member, kind) for member in described.types)
    return isinstance(described, kind)
