"""Checking what callers pass to the sync commands."""

from hmsync.model.checks import check_label, check_unicode
from hmsync.model.errors import InvalidInput
from hmsync.sync.formats.payloads import ANNOUNCEMENT_CHARS_MAX
from hmsync_protocol.records import ROLES, Role

_DAY_SECONDS = 24 * 3600
_TOKEN_CHARS_MAX = 512
_NAME_CHARS_MAX = 200


def token(value: str) -> str:
    return _line("token", value, _TOKEN_CHARS_MAX)


def name(value: str | None) -> str | None:
    return None if value is None else _line("name", value, _NAME_CHARS_MAX)


def role(value: str) -> Role:
    for known in ROLES:
        if value == known:
            return known
    raise InvalidInput(f"{value!r} is not a role.", "Choose reader, writer or admin.")


def announcement(message: str) -> str:
    if not isinstance(message, str) or not message.strip():
        raise InvalidInput("The announcement is empty.", "Give a message.")
    check_unicode("message", message)
    if len(message) > ANNOUNCEMENT_CHARS_MAX:
        raise InvalidInput(
            f"An announcement holds at most {ANNOUNCEMENT_CHARS_MAX:,} characters.", "Shorten it."
        )
    return message


def seconds(days: float, most: int) -> int:
    if not isinstance(days, int | float) or not 1 <= days * _DAY_SECONDS <= most:
        raise InvalidInput(
            f"`days` must be above 0 and at most {most // _DAY_SECONDS}.", "Choose another number."
        )
    return int(days * _DAY_SECONDS)


def _line(label: str, value: str, most: int) -> str:
    if not isinstance(value, str) or len(value) > most:
        raise InvalidInput(f"`{label}` must be text of at most {most} characters.", "Correct it.")
    check_label(label, value.strip())
    return value.strip()
