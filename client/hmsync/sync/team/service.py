"""Proposals, review, the log and names, each in a transaction of its own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from hmsync.model.errors import InvalidInput, NotAllowed, NotFound
from hmsync.model.limits import ID_PREFIX_CHARS_MIN
from hmsync.model.memory import PERSONAL
from hmsync.model.team import LogEvent, Proposal, ReviewPolicy
from hmsync.storage.reader import MemoryRef
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import arguments, status
from hmsync.sync.errors import RelayUnreachable
from hmsync.sync.log import outbox
from hmsync.sync.replica import Replica
from hmsync.sync.service import Sync
from hmsync.sync.spaces import directory
from hmsync.sync.tables import proposals as table
from hmsync.sync.tables import restrictions, shared_settings
from hmsync.sync.team import learned, log, policy, proposals

_ID = re.compile(rf"[0-9a-f]{{{ID_PREFIX_CHARS_MIN},}}")
_LIST = "See `hmsync proposal list`."


class Team:
    def __init__(self, sync: Sync) -> None:
        self._sync, self._replicas = sync, sync.replicas

    @contextmanager
    def changing(self, space: int) -> Iterator[Replica]:
        """What is published inside it is sent once it has been committed."""
        with self._replicas.changing(space) as replica:
            self._replicas.core.db.after_commit(self._sync.wake)
            yield replica

    def company(self, name: str) -> int:
        if name == PERSONAL:
            raise InvalidInput("`personal` is yours alone.", "Name a company space.", "space")
        return self._replicas.named(name)

    def proposals(self, name: str | None, status: str) -> list[Proposal]:
        found = []
        for space in self._companies() if name is None else [self.company(name)]:
            with self._replicas.reading(space) as replica:
                wanted = (each for each in table.listed(replica) if status in ("any", each.status))
                found += [proposals.describe(replica, filed) for filed in wanted]
        return sorted(found, key=lambda proposal: proposal.at)

    def proposal(self, id: str) -> Proposal:
        space, whole_id = self._find(id)
        with self._replicas.reading(space) as replica:
            return proposals.describe(replica, table.listed(replica, whole_id)[0])

    def count_waiting(self) -> int:
        return len(list(self._pending(own=False)))

    def waiting_in(self, origin: str) -> list[str]:
        """The spaces where a proposal that was made from this personal memory is pending."""
        return sorted({name for name, filed in self._pending(own=True) if filed.origin == origin})

    def accept(self, id: str, text: str | None, replaces: str | None) -> MemoryRef:
        space, whole_id = self._find(id)
        with self.changing(space) as replica:
            written = proposals.accept(replica, table.listed(replica, whole_id)[0], text, replaces)
            learned.catch_up(replica)
            return written

    def reject(self, id: str, *, purge: bool) -> None:
        """With `purge`, one that was decided before is only erased."""
        space, whole_id = self._find(id)
        with self.changing(space) as replica:
            [filed] = table.listed(replica, whole_id)
            if purge and replica.role != "admin" and filed.person != replica.person.hex():
                raise NotAllowed(
                    "Only its author or an admin can erase a proposal.",
                    "Ask one of them, or reject it without purging.",
                )
            if not purge or filed.status == "pending":
                proposals.reject(replica, filed)
        if purge:
            self._sync.purge([MemoryRef(0, space, whole_id)])

    def policy(self, name: str) -> ReviewPolicy:
        with self._replicas.reading(self.company(name)) as replica:
            return policy.current(replica)

    def restrict(self, name: str, memory: str, *, on: bool) -> ReviewPolicy:
        """A restriction blocks whatever its admin lacks, so it needs a sync first."""
        space = self.company(name)
        self._sync.scheduler.sync()
        with self.changing(space) as replica:
            is_new = on and not restrictions.is_on(replica, memory)
            problem = status.why_unread(replica)
            policy.switch(replica, memory, on=on)
            if is_new and problem:
                raise RelayUnreachable(
                    f"Nothing was changed, as this needs a sync first. {problem}",
                    "Try again once `hmsync sync` works.",
                )
        self._sync.scheduler.sync()
        return self.policy(name)

    def log(self, name: str) -> list[LogEvent]:
        with self._replicas.reading(self._replicas.named(name)) as replica:
            return log.events(replica)

    def rename(
        self, topic: shared_settings.Topic, id: str, name: str, space: str | None
    ) -> list[str]:
        """Without a space, in each where this device may. Returns the spaces' names."""
        value, done = (arguments.name(name) or "").encode(), []
        refusal: NotAllowed | NotFound | None = None
        spaces = [self._replicas.named(space)] if space else self._replicas.connected().values()
        for each in spaces or [self._replicas.named(PERSONAL)]:
            with self.changing(each) as replica:
                try:
                    outbox.share(replica, (topic, _renameable(replica, topic, id, space), value))
                except (NotAllowed, NotFound) as error:
                    refusal = error
                    continue
                directory.show_names(replica)
                done.append(replica.name)
        if refusal and not done:
            raise refusal
        return done

    def _pending(self, *, own: bool) -> Iterator[tuple[str, table.Filed]]:
        for space in self._companies():
            with self._replicas.reading(space) as replica:
                name, listed = replica.name, table.listed(replica, own=own)
            yield from ((name, filed) for filed in listed if filed.status == "pending")

    def _companies(self) -> list[int]:
        return [space for space in self._replicas.connected().values() if space != PERSONAL_ID]

    def _find(self, id: str) -> tuple[int, str]:
        prefix = id.strip().lower() if isinstance(id, str) else ""
        found = []
        for space in self._companies() if _ID.fullmatch(prefix) else ():
            with self._replicas.reading(space) as replica:
                found += [(space, filed.id) for filed in table.listed(replica, prefix)]
        if not found:
            raise NotFound(f"There is no proposal {id!r:.80}.", _LIST)
        if len(found) > 1:
            raise InvalidInput(f"Several proposals start with {prefix}.", "Give more of the id.")
        return found[0]


def _renameable(replica: Replica, topic: str, given: str, space: str | None) -> str:
    """The id of a member or device that this device may rename."""
    own = replica.person if topic == "person" else replica.keys.public
    find = directory.find_member if topic == "person" else directory.find_device
    id = own if given in ("me", "this") else find(replica, given)
    replica.require_writer()
    if id != own and replica.role != "admin":
        raise NotAllowed(f"In {replica.name!r}, only an admin can rename others.", "Ask one.")
    if id != own and topic == "person" and space is None:
        raise NotAllowed("Members are renamed in one space at a time.", "Add --space NAME.")
    return id.hex()
