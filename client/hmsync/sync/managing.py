"""The commands that look after a connected space: its people, held entries and health."""

from collections.abc import Callable
from typing import TypeVar

from hmsync.model.errors import NotAllowed
from hmsync.model.sync_reports import (
    Announcement,
    Device,
    ErasureStatus,
    Finding,
    HeldEntry,
    Member,
    RosterChange,
)
from hmsync.sync import arguments, doctor, recovery, status
from hmsync.sync.formats.payloads import Announce
from hmsync.sync.log import outbox
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.scheduling.scheduler import Scheduler
from hmsync.sync.spaces import directory, membership, review
from hmsync.sync.tables import announcements

T = TypeVar("T")

_ANNOUNCEMENT_SECONDS_MAX = 366 * 24 * 3600

_OWN_DEVICE = (
    "That device is senior to this one, so whoever holds it could contest this."
    " Remove it again with your recovery key: `hmsync device remove ID --recovery-key WORDS`."
)
_NEW_WORDS = (
    "It had set your recovery key, so that has been replaced."
    " Run `hmsync recovery-key` now, and keep the new words."
)
_SENIOR_ADMIN = (
    "That admin is senior to you, and could contest this."
    " Ask a more senior admin to make the same change."
)


class SpaceAdmin:
    def __init__(self, replicas: Replicas, scheduler: Scheduler) -> None:
        self._replicas, self._scheduler = replicas, scheduler

    def devices(self, name: str) -> list[Device]:
        with self._replicas.reading(self._replicas.named(name)) as replica:
            return directory.devices(replica)

    def members(self, name: str) -> list[Member]:
        with self._replicas.reading(self._replicas.named(name)) as replica:
            return directory.members(replica)

    def remove_device(self, name: str, id: str, words: str | None) -> RosterChange:
        keys = None if words is None else recovery.from_words(words)

        def remove(replica: Replica) -> tuple[bool, list[str]]:
            device = directory.find_device(replica, id)
            removal = membership.remove_device(self._replicas, replica.space, device, keys)
            own, advice = replica.person_of(device) == replica.person, []
            if not removal.final:
                advice.append(_OWN_DEVICE if own else _SENIOR_ADMIN)
            if removal.its_devices:
                ids = ", ".join(key.hex()[:8] for key in removal.its_devices)
                advice.append(f"It had let in {ids}: remove any of those that you do not know.")
            return removal.final, [*advice, _NEW_WORDS] if removal.new_words else advice

        return self._change(name, remove)

    def remove_member(self, name: str, id: str) -> RosterChange:
        return self._change_member(name, id, membership.remove_member)

    def set_role(self, name: str, id: str, role: str) -> RosterChange:
        checked = arguments.role(role)
        return self._change_member(name, id, lambda r, who: membership.set_role(r, who, checked))

    def hand_over(self, name: str, id: str, words: str) -> RosterChange:
        keys = recovery.from_words(words)
        return self._change_member(name, id, lambda r, who: membership.hand_over(r, who, keys))

    def recovery_key(self) -> str:
        if words := recovery.reveal(self._replicas.core):
            return words
        raise NotAllowed(
            "Your recovery key was shown when you first connected, and no device keeps it.",
            "If you have lost it, run `hmsync recovery-key --replace`.",
        )

    def replace_recovery_key(self, old: str | None) -> str:
        keys = None if old is None else recovery.from_words(old)
        self._scheduler.sync()
        membership.replace_recovery_key(self._replicas, keys)
        self._scheduler.sync()
        return self.recovery_key()

    def held(self, name: str | None) -> list[HeldEntry]:
        return [entry for entries in self._each(name, review.held) for entry in entries]

    def adopt(self, id: str) -> int:
        space, entry = self._find_held(id)
        with self._replicas.changing(space) as replica:
            return review.adopt(replica, entry)

    def dismiss(self, id: str) -> None:
        space, entry = self._find_held(id)
        with self._replicas.changing(space) as replica:
            review.dismiss(replica, entry)

    def announce(self, name: str, message: str, days: float) -> Announcement:
        seconds = arguments.seconds(days, _ANNOUNCEMENT_SECONDS_MAX)
        with self._replicas.changing(self._replicas.named(name)) as replica:
            now = self._replicas.now()
            payload = Announce(arguments.announcement(message), now, now + seconds)
            replica.require_writer()
            [entry] = outbox.publish(replica, [outbox.Outgoing(payload)])
            return announcements.find(replica.core, entry.id)

    def confirm_erasure(self, name: str | None) -> list[ErasureStatus]:
        self._scheduler.sync()
        return self._each(name, status.erasure_status)

    def check(self, repair: bool) -> list[Finding]:
        self._scheduler.sync()
        before = doctor.examine(self._replicas)
        if not repair:
            return before
        for space in self._replicas.connected().values():
            with self._replicas.changing(space) as replica:
                doctor.prepare_repair(replica)
        self._scheduler.sync()
        return doctor.outcome(before, doctor.examine(self._replicas))

    def _change(
        self, name: str, change: Callable[[Replica], tuple[bool, list[str]]]
    ) -> RosterChange:
        """Syncs first, so that the change accepts all that its target has delivered."""
        space = self._replicas.named(name)
        self._scheduler.sync()
        with self._replicas.changing(space) as replica:
            final, advice = change(replica)
        return RosterChange(final, " ".join(advice) or None, self._scheduler.sync())

    def _change_member(
        self, name: str, id: str, change: Callable[[Replica, bytes], bool]
    ) -> RosterChange:
        def make(replica: Replica) -> tuple[bool, list[str]]:
            final = change(replica, directory.find_member(replica, id))
            return final, [] if final else [_SENIOR_ADMIN]

        return self._change(name, make)

    def _each(self, name: str | None, look: Callable[[Replica], T]) -> list[T]:
        replicas, found = self._replicas, []
        wanted = None if name is None else replicas.core.spaces.named(name).id
        with replicas.core.db.read():
            for space in (each for each in replicas.connected().values() if wanted in (None, each)):
                with replicas.reading(space) as replica:
                    found.append(look(replica))
        return found

    def _find_held(self, id: str) -> tuple[int, bytes]:
        spaces = {entry.id: entry.space for entry in self.held(None)}
        found = directory.pick(dict.fromkeys(spaces, ""), id, "held entry", "hmsync held list")
        return self._replicas.named(spaces[found]), bytes.fromhex(found)
