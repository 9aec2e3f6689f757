"""Expected failures of connecting and syncing."""

from hmsync.model.errors import HmsyncError


class NotConnected(HmsyncError):
    """The space has no relay yet."""

    def __init__(self, problem: str = "", next_step: str = "") -> None:
        super().__init__(
            problem or "This device is not connected to a relay.",
            next_step or "Run `hmsync connect`.",
        )


class RelayUnreachable(HmsyncError):
    """No answer came, or what came was not a relay's."""


class RelayRefused(HmsyncError):
    """A relay, or a proxy in front of it, said no."""

    def __init__(self, problem: str, next_step: str, code: str = "", retry_after: int = 0) -> None:
        super().__init__(problem, next_step)
        self.code = code
        self.retry_after = retry_after


class BadInvite(HmsyncError):
    """An invite code is mistyped, used, expired or withdrawn."""


class WrongRecoveryKey(HmsyncError):
    """The words are well formed, but are not the ones that were asked for."""


class AccessKeyRefused(HmsyncError):
    """The access key is mistyped or revoked, or the home belongs to someone else."""


class NotDelivered(HmsyncError):
    """A job's write has reached no relay, and would be lost with its home."""
