"""Sync in a *job*: a process that has an access key in its environment.

Its home is a copy of the key's device, and is likely to be thrown away. So it reads the space
before anything else, and a write has failed unless a relay has it.
"""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

from hmsync.model.errors import NotAllowed
from hmsync.storage import local_values, outgoing
from hmsync.storage.core import Core
from hmsync.storage.home import ACCESS_KEY_VARIABLE, JOB_MARK
from hmsync.sync import status
from hmsync.sync.errors import AccessKeyRefused, NotDelivered, RelayUnreachable
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import SEED_NAME
from hmsync.sync.service import Sync
from hmsync.sync.spaces import access_keys, directory, leaving
from hmsync.sync.tables import relay_state

if TYPE_CHECKING:
    from hmsync.sync.connecting import ConnectionService

_log = logging.getLogger(__name__)

_HAS_READ = "job.has read"  # set once the space has been read to its end
_ASK_FOR_ANOTHER = "Ask an admin of the space for a new one: `hmsync access-key create`."


class JobSync(Sync):
    def __init__(self, core: Core, embed: Callable[[Sequence[int]], None], key: str) -> None:
        super().__init__(core, embed)
        self._key = key
        self.space = 0  # the key's, once `start` has returned
        self._has_written = False
        self._known_undelivered = 0

    def start(self) -> None:
        """Makes an unused home the key's, and reads the space."""
        secret = access_keys.decode(self._key)
        self._drop_revoked_key(secret)
        space = self._attach(secret)
        self.scheduler.sync()
        with self.replicas.reading(space) as replica:
            _check_key(replica)
            problem, name = status.why_unread(replica), replica.name
            is_empty = not replica.role or not local_values.get(replica.sql, _HAS_READ, bool)
            problem = problem if replica.role else _problem(replica)
            self._known_undelivered = _count_undelivered(replica)
        if problem and is_empty:
            raise RelayUnreachable("No relay gave the access key's space.", problem)
        if problem:
            _log.warning("Using the copy of %r that was read earlier. %s", name, problem)
        elif is_empty:
            with self._core.db.write() as sql:
                local_values.put(sql, _HAS_READ, True)
        self.space = space

    def deliver(self) -> None:
        """Returns once a relay has all that was written here. Call it outside any transaction."""
        has_written, self._has_written = self._has_written, False
        if has_written:
            self.propose_learned()
            self._has_written = False
        with self.replicas.reading(self.space) as replica:
            count = _count_undelivered(replica)
        is_due = count > (0 if has_written else self._known_undelivered)
        if is_due:
            self.scheduler.sync()
        with self.replicas.reading(self.space) as replica:
            self._known_undelivered = _count_undelivered(replica)
            _check_key(replica)
            if is_due and self._known_undelivered:
                raise NotDelivered(
                    f"The change is not saved in {replica.name!r}, since no relay took it."
                    " It is only in this job's home, where `hmsync sync` would send it.",
                    _problem(replica),
                )

    def describe_key(self) -> str:
        with self.replicas.reading(self.space) as replica:
            name = directory.person_names(replica).get(replica.person.hex())
            return f"It is {name!r}, a {replica.role} in {replica.name!r}."

    def wake(self) -> None:
        self._has_written = True
        super().wake()

    def skip_final_push(self) -> None:
        """There may be no next sync to leave it to."""

    def close(self) -> None:
        try:
            if self.space and self._scheduler and self._has_written:
                self.deliver()
        finally:
            self._final_push = False
            super().close()

    @property
    def connecting(self) -> "ConnectionService":
        self.refuse("connect, invite, leave or change relays")

    def refuse(self, action: str) -> NoReturn:
        raise NotAllowed(
            f"A job with an access key cannot {action}.",
            f"Do it on a member's own device, where {ACCESS_KEY_VARIABLE} is not set.",
        )

    def _attach(self, secret: access_keys.Secret) -> int:
        """Several jobs may do this at once."""
        replicas, keys = self.replicas, self.replicas.keys_from(secret.seed)
        with self._core.db.write() as sql:
            mark = local_values.get(sql, JOB_MARK, bytes)
            if mark == keys.public:
                return replicas.connected()[secret.space]
            in_use = replicas.connected() or sql.execute("SELECT 1 FROM memories LIMIT 1").get
            if replicas.connected() if mark else in_use:
                whose = "another access key's" if mark else "someone's own"
                raise AccessKeyRefused(
                    f"{ACCESS_KEY_VARIABLE} is set, but {self._core.home} is {whose} home."
                    " Nothing in it was changed or sent.",
                    "Set HMSYNC_HOME to an empty folder, or unset the variable.",
                )
            local_values.put(sql, JOB_MARK, keys.public)
            local_values.put(sql, SEED_NAME, secret.seed)
            local_values.delete(sql, _HAS_READ)
            space = replicas.open_space(secret.space, secret.space.hex(), keys)
            with replicas.changing(space) as replica:
                for url in secret.relays:
                    relay_state.add(replica, url)
        return space

    def _drop_revoked_key(self, secret: access_keys.Secret) -> None:
        """So that a home which lasts, as a dev container's does, can take the key's successor."""
        with self._core.db.read() as sql:
            mark = local_values.get(sql, JOB_MARK, bytes)
        if mark in (None, self.replicas.keys_from(secret.seed).public):
            return
        self.scheduler.sync()
        for space in self.replicas.connected().values():
            with self.replicas.reading(space) as replica:
                is_useless = replica.keys.public == mark and not replica.role
            if is_useless:
                leaving.drop(self.replicas, space)


def _check_key(replica: Replica) -> None:
    if replica.roster.removed_by(replica.keys.public):
        problem = f"The access key in {ACCESS_KEY_VARIABLE} has been revoked."
        raise AccessKeyRefused(problem, _ASK_FOR_ANOTHER)


def _count_undelivered(replica: Replica) -> int:
    return outgoing.count(replica.sql, replica.space) + relay_state.count_on_no_relay(replica)


def _problem(replica: Replica) -> str:
    problems = (link.state.problem for link in relay_state.of(replica))
    read_only = replica.role and replica.core.spaces.get(replica.space).read_only
    return next(filter(None, problems), read_only or "See `hmsync status`.")
