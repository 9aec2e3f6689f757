"""The commands that bring a device, a relay or a space in or out. Each ends with a sync."""

import os
from typing import Literal

from hmsync.model.checks import check_label
from hmsync.model.errors import InvalidInput
from hmsync.model.sync_reports import (
    Connection,
    Invitation,
    OnProgress,
    Role,
    SpaceStatus,
    SyncReport,
)
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import arguments, recovery, status
from hmsync.sync.client import parse_address
from hmsync.sync.errors import BadInvite, RelayUnreachable
from hmsync.sync.folder import setup as folders
from hmsync.sync.formats.keys import Keys
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.scheduling.scheduler import Scheduler
from hmsync.sync.spaces import (
    creating,
    device_file,
    invites,
    joining,
    leaving,
    membership,
    outside_purges,
    relays,
)
from hmsync.sync.tables import relay_state
from hmsync.sync.tables.relay_state import Kind
from hmsync.sync.team import learned
from hmsync.sync.transport.racing import as_they_finish
from hmsync_protocol.limits import INVITE_SECONDS_MAX


class ConnectionService:
    def __init__(self, replicas: Replicas, scheduler: Scheduler) -> None:
        self._replicas, self._scheduler = replicas, scheduler
        self._core, self._post = replicas.core, scheduler.runtime.http.post

    def create(
        self, url: str, token: str, name: str | None, allow_http: bool, progress: OnProgress | None
    ) -> Connection:
        address = parse_address(url, allow_http=allow_http)
        token, name = arguments.token(token), arguments.name(name)
        earlier = recovery.stored(self._core)
        creating.found_personal(self._replicas, self._post, address, token, name)
        return self._connection("created", PERSONAL_ID, self._scheduler.sync(progress), earlier)

    def join(
        self, text: str, name: str | None, allow_http: bool, progress: OnProgress | None
    ) -> Connection:
        code, earlier = _parse_code(text, allow_http), recovery.stored(self._core)
        space = joining.join(self._replicas, self._post, code, arguments.name(name), as_they_finish)
        report = self._scheduler.sync(progress)
        return self._connection("joined", space, report, earlier)

    def recover(
        self, url: str, words: str, allow_http: bool, progress: OnProgress | None
    ) -> Connection:
        address, keys = parse_address(url, allow_http=allow_http), recovery.from_words(words)
        earlier = recovery.stored(self._core)
        space = joining.recover(self._replicas, self._post, address, keys)
        return self._connection("recovered", space, self._recover_rest(keys, progress), earlier)

    def through_folder(
        self,
        path: str | os.PathLike[str],
        code: str | None,
        words: str | None,
        name: str | None,
        allow_http: bool,
        progress: OnProgress | None,
    ) -> Connection:
        replicas, earlier = self._replicas, recovery.stored(self._core)
        root, name = folders.parse_path(path), arguments.name(name)
        if code is not None and words is not None:
            raise InvalidInput("Both a code and a recovery key were given.", "Give only one.")
        if words is not None:
            space = folders.recover(replicas, root, keys := recovery.from_words(words))
            return self._connection("recovered", space, self._recover_rest(keys, progress), earlier)
        if code is not None:
            space = folders.join(replicas, self._post, root, _parse_code(code, allow_http), name)
            return self._connection("joined", space, self._scheduler.sync(progress), earlier)
        if replicas.personal_connected:
            folders.add(replicas, PERSONAL_ID, root)
            return self._connection("added", PERSONAL_ID, self._scheduler.sync(progress), earlier)
        folders.create(replicas, root, name)
        return self._connection("created", PERSONAL_ID, self._scheduler.sync(progress), earlier)

    def rebuild(self, progress: OnProgress | None) -> SyncReport:
        device_file.restore(self._replicas)
        return self._scheduler.sync(progress)

    def invite(self, name: str, role: Role | None, person: str | None, days: float) -> Invitation:
        space, role = invites.target(self._replicas, name, role)
        name, seconds = (
            self._core.spaces.get(space).name,
            arguments.seconds(days, INVITE_SECONDS_MAX),
        )
        _require_a_relay(self._scheduler.sync(), name)
        invitation = invites.create(self._replicas, space, role, arguments.name(person), seconds)
        report = self._scheduler.sync()
        with self._replicas.reading(space) as replica:
            if not invites.reached_a_relay(replica, invitation.code):
                _require_a_relay(report, name)
                raise RelayUnreachable("No relay took the invite.", "Run `hmsync doctor`.")
        return invitation

    def add_relay(self, name: str, url: str, token: str | None, allow_http: bool) -> SyncReport:
        if folders.looks_like_a_path(url):
            folders.add(self._replicas, self._replicas.named(name), folders.parse_path(url))
            return self._scheduler.sync()
        address, space = parse_address(url, allow_http=allow_http), self._replicas.named(name)
        token = None if token is None else arguments.token(token)
        relays.add(self._replicas, self._post, space, address, token)
        return self._scheduler.sync()

    def remove_relay(self, name: str, url: str) -> SyncReport:
        if folders.looks_like_a_path(url):
            space, root = self._replicas.named(name), folders.parse_path(url)
            return folders.remove(self._replicas, space, root, self._scheduler.sync)
        with self._replicas.changing(self._replicas.named(name)) as replica:
            relays.remove(replica, parse_address(url, allow_http=True))
        return self._scheduler.sync()

    def create_space(self, name: str) -> SpaceStatus:
        if not isinstance(name, str):
            raise InvalidInput("A space's name is a string.", "Give it one.")
        check_label("space", name)
        space = creating.found_shared(self._replicas, name)
        self._scheduler.sync()
        return status.space_status(self._replicas, self._core.spaces.get(space))

    def leave(self, name: str) -> SyncReport:
        """What this device wrote goes first, as a relay takes nothing from one who has left."""
        space, report = self._replicas.named(name), self._scheduler.sync()
        with self._replicas.changing(space) as replica:
            telling = replica.active and bool(relay_state.urls(replica))
            if telling and not replica.personal:
                _require_a_relay(report, name)
            if telling:
                membership.leave(replica)
            else:  # it may have just heard that the space was deleted
                learned.catch_up(replica)
        if telling:
            self._scheduler.sync()
        with self._replicas.reading(space) as replica:
            if not replica.personal and not _has_been_told(replica):
                raise RelayUnreachable(
                    "No relay has heard that you left.", f"Run `hmsync space leave {name}` again."
                )
        leaving.drop(self._replicas, space)
        return self._scheduler.sync()

    def _recover_rest(self, words: Keys, progress: OnProgress | None) -> SyncReport:
        self._scheduler.sync(progress)
        joining.recover_other_spaces(self._replicas, self._post, words)
        return self._scheduler.sync(progress)

    def _connection(
        self,
        action: Literal["created", "joined", "recovered", "added"],
        space: int,
        report: SyncReport,
        earlier: recovery.RecoveryKey | None,
    ) -> Connection:
        with self._replicas.reading(space) as replica:
            name, device, role = replica.name, replica.keys.public.hex(), replica.role
            in_roster = recovery.current(self._core).identity.signing in replica.roster.current
        if role is None:
            raise BadInvite(
                "Another device used this code first, or it was withdrawn.", "Ask for a new one."
            )
        # A joining device takes its person's key; only one that is this device's own is shown.
        words = recovery.reveal(self._core) if in_roster else None
        now, remarks = recovery.stored(self._core), outside_purges.take_remarks(self._core)
        if earlier and earlier.seen and now and now.identity != earlier.identity:
            remarks.append(
                "This device now goes by another recovery key."
                " Keep its earlier words for the backups that were made with them."
            )
        found = status.space_status(self._replicas, self._core.spaces.get(space))
        if unreadable := found.unreadable:
            remarks.append(f"{unreadable} changes will be readable once another member has synced.")
        return Connection(action, name, device, words, remarks, report)


def _parse_code(text: str, allow_http: bool) -> invites.Code:
    code = invites.decode_code(text)
    for url in code.addresses:
        parse_address(url, allow_http=allow_http)
    return code


def _has_been_told(replica: Replica) -> bool:
    if replica.roster.removed_by(replica.keys.public) is None or not relay_state.urls(replica):
        return True
    links, kinds = relay_state.of(replica), (Kind.RECORD, Kind.RECORD)
    refused = any(link.state.failure == "removed" for link in links)
    return refused or any(not relay_state.unsent(replica, link.id, *kinds) for link in links)


def _require_a_relay(report: SyncReport, space: str) -> None:
    mine = [relay for relay in report.relays if relay.space == space]
    if mine and not any(relay.state == "in sync" for relay in mine):
        problem = next((relay.problem for relay in mine if relay.problem), "Run `hmsync sync`.")
        raise RelayUnreachable(f"This needs a relay of {space!r} that is in sync.", problem)
