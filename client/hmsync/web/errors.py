"""Failures as they travel over HTTP."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from hmsync.model.errors import HmsyncError, InvalidInput, NotAllowed, NotFound, StorageFailed

_QUOTED_CHARS_MIN = 40  # messages cut long values short


class Unauthorized(HmsyncError):
    """The request has no token, or the wrong one."""


class ForeignRequest(HmsyncError):
    """The request's `Host` or `Origin` is not one that the server was told to serve."""


class WrongMethod(HmsyncError):
    """The path exists, but not with this method."""


class TooLarge(HmsyncError):
    """The request's body is past the limit."""


class ServerFailed(HmsyncError):
    """The server could not start, could not be reached, or met a fault of its own."""


class Failure(Struct):
    """`field` names the parameter, body field or header at fault, where there is one."""

    code: str
    message: str
    next_step: str
    field: str | None


class ErrorBody(Struct):
    error: Failure


# The first that fits is used.
KINDS: list[tuple[type[HmsyncError], int, str]] = [
    (InvalidInput, 400, "invalid_input"),
    (Unauthorized, 401, "unauthorized"),
    (ForeignRequest, 403, "foreign_request"),
    (NotAllowed, 403, "not_allowed"),
    (NotFound, 404, "not_found"),
    (WrongMethod, 405, "wrong_method"),
    (TooLarge, 413, "too_large"),
    (ServerFailed, 500, "server_failed"),
    (StorageFailed, 503, "storage_failed"),
    (HmsyncError, 409, "refused"),
]


def describe(error: HmsyncError, arguments: Mapping[str, Any]) -> tuple[int, ErrorBody]:
    status, code = next((status, code) for kind, status, code in KINDS if isinstance(error, kind))
    field = _field_at_fault(error.problem, arguments) if status < 500 else None
    return status, ErrorBody(Failure(code, error.problem, error.next_step, field))


def revive(failure: Failure) -> HmsyncError:
    kind = next((kind for kind, _, code in KINDS if code == failure.code), HmsyncError)
    return kind(failure.message, failure.next_step)


def _field_at_fault(problem: str, arguments: Mapping[str, Any]) -> str | None:
    """Messages quote the field, or else repeat its value or speak of it by name."""
    if named := re.search(r"(?:field|header) `([^`]+)`", problem):
        within = re.search(r" - at `([^`]+)`", problem)
        return f"{within[1]}.{named[1]}" if within else named[1]
    if named := re.search(r" - at `([^`]+)`|^`([^`]+)`", problem):
        return named[1] or named[2]
    if item := re.search(r"because of item (\d+): (.*)", problem):
        index = int(item[1]) - 1
        inner = _field_at_fault(item[2], arguments["memories"][index])
        return f"memories[{index}]" + (f".{inner}" if inner else "")
    by_value = [name for name, value in arguments.items() if _is_repeated(value, problem)]
    by_name = [name for name in arguments if re.search(rf"\b{re.escape(name)}\b", problem)]
    candidates = [name for name in by_value if name in by_name] or by_value or by_name
    return candidates[0] if candidates else _field_of_an_item(problem, arguments)


def _field_of_an_item(problem: str, arguments: Mapping[str, Any]) -> str | None:
    """For what is found wrong with a batch only once it is being written."""
    for index, item in enumerate(arguments.get("memories", ())):
        for name, value in item.items():
            if name != "text" and _is_repeated(value, problem):
                return f"memories[{index}].{name}"
    return None


def _is_repeated(value: object, problem: str) -> bool:
    if isinstance(value, list | tuple):
        return any(_is_repeated(item, problem) for item in value)
    if not isinstance(value, str):
        return False
    is_id = re.fullmatch("[0-9a-f]{4,}", value.lower())
    return repr(value)[:_QUOTED_CHARS_MIN] in problem or bool(is_id and value.lower() in problem)
