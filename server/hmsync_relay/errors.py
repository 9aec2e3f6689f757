"""Expected failures: those that an operator reads, and those that a device is sent."""

from hmsync_protocol.messages import Refusal


class RelayError(Exception):
    """Says what went wrong, and ends with what the operator can do next."""

    def __init__(self, problem: str, next_step: str) -> None:
        super().__init__(f"{problem} {next_step}")


class DatabaseUnavailable(RelayError):
    """The database is down, full, locked or damaged."""


class Refused(Exception):
    """A request, or its part for one space, is turned down with one of the protocol's codes."""

    def __init__(self, code: str, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.refusal = Refusal(code, message, retry_after)
