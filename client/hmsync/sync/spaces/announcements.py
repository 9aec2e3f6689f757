"""Messages to a space's members: sealed like memories, but shown once, and expiring."""

from hmsync.model.checks import check_unicode
from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.sync.formats.payloads import ANNOUNCEMENT_CHARS_MAX, Announce
from hmsync.sync.log import outbox
from hmsync.sync.log.replica import Replica


def announce(replica: Replica, message: str, now: int, seconds: int) -> str:
    """Returns its id."""
    if not isinstance(message, str) or not message.strip():
        raise InvalidInput("The announcement is empty.", "Give a message.")
    check_unicode("message", message)
    if len(message) > ANNOUNCEMENT_CHARS_MAX:
        raise InvalidInput(
            f"An announcement holds at most {ANNOUNCEMENT_CHARS_MAX:,} characters.", "Shorten it."
        )
    if not replica.can_write:
        reason = replica.core.spaces.get(replica.space).read_only or "Ask an admin."
        raise NotAllowed(f"This device cannot write in {replica.name!r}.", reason)
    [entry] = outbox.publish(replica, [outbox.Parcel(Announce(message, now, now + seconds))])
    return entry.id.hex()
