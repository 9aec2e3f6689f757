"""Pairing two devices that are both online, by a short code."""

import getpass
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from hmsync.api.base import Calls
from hmsync.model.memory import PERSONAL
from hmsync.model.pairing import Offer, Paired, PairingCode
from hmsync.model.sync_reports import Connection, OnProgress, Role
from hmsync.sync import arguments
from hmsync.sync.client import parse_address
from hmsync.sync.pairing import joiner, words
from hmsync.sync.pairing.inviter import Inviter
from hmsync.sync.spaces import directory, invites


class Pairing:
    def __init__(self, store: Calls) -> None:
        device = store._owner_device()
        if device.job:
            device.job.refuse("pair")
        self._sync = device.sync

    def invite(
        self, show: Callable[[PairingCode], None], space: str = PERSONAL, role: Role | None = None
    ) -> Paired:
        """Gives `show` the code, and waits up to five minutes for someone to join with it."""
        replicas = self._sync.replicas
        target, role = invites.target(replicas, space, role)
        return Inviter(replicas, self._sync.scheduler, target, role).pair(show)

    def join(
        self,
        relay: str,
        code: str,
        *,
        name: Callable[[], str | None] = lambda: None,
        allow_http: bool = False,
        progress: OnProgress | None = None,
        check: Callable[[Offer], None] = lambda _: None,
    ) -> Connection:
        """`check` sees who is inviting before anything changes here, and may raise to decline.

        `name` is asked for once, and only if the code is for a new member.
        """
        short, url = words.parse(code), parse_address(relay, allow_http=allow_http)
        post = self._sync.scheduler.runtime.http.post
        with joiner.offered(
            post, url, short, lambda: arguments.name(name()) or self._usual_name()
        ) as (offer, invite):
            check(offer)
            connection = self._sync.connecting.join(invite, None, allow_http, progress)
        note = f"Paired with {offer.name or 'a member'} on {offer.device_name or 'their device'}."
        return replace(connection, notes=[note, *connection.notes])

    def _usual_name(self) -> str:
        replicas = self._sync.replicas
        for space in replicas.connected().values():
            with replicas.reading(space) as replica:
                if name := directory.person_names(replica).get(replica.person.hex()):
                    return name
        with suppress(OSError, KeyError):  # a container may run as a user who has no name
            return getpass.getuser()
        return ""


def check_spelling(code: str) -> None:
    """Raises unless it could be a short code. It does not spend the attempt."""
    words.check_spelling(words.parse(code))


def relay_address(url: str, *, allow_http: bool) -> str:
    """In its usual form. Raises unless it could be a relay's."""
    return parse_address(url, allow_http=allow_http)


def person_name(name: str) -> str | None:
    """Raises unless others could be shown it."""
    return arguments.name(name)
