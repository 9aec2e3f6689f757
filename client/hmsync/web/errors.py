"""Failures as they travel over HTTP."""

from msgspec import Struct

from hmsync.api.services.reports import AccessKeyRefused, NotDelivered
from hmsync.model.errors import (
    ChangedMeanwhile,
    HmsyncError,
    InvalidInput,
    NotAllowed,
    NotFound,
    StorageFailed,
)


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
    (AccessKeyRefused, 403, "key_refused"),
    (NotFound, 404, "not_found"),
    (WrongMethod, 405, "wrong_method"),
    (ChangedMeanwhile, 409, "changed"),
    (TooLarge, 413, "too_large"),
    (ServerFailed, 500, "server_failed"),
    (StorageFailed, 503, "storage_failed"),
    (NotDelivered, 503, "not_delivered"),
    (HmsyncError, 409, "refused"),
]


def describe(error: HmsyncError) -> tuple[int, ErrorBody]:
    status, code = next((status, code) for kind, status, code in KINDS if isinstance(error, kind))
    field = error.field if status < 500 else None
    return status, ErrorBody(Failure(code, error.problem, error.next_step, field))


def revive(failure: Failure) -> HmsyncError:
    kind = next((kind for kind, _, code in KINDS if code == failure.code), HmsyncError)
    return kind(failure.message, failure.next_step, failure.field)
