"""The commands that look after a connected space: its people, held entries and health."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from hmsync.model.access_keys import AccessKey, KeyRole, NewAccessKey
from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.model.memory import PERSONAL
from hmsync.model.sync_reports import (
    Announcement,
    Device,
    ErasureStatus,
    Finding,
    HeldEntry,
    Invite,
    Member,
    RosterChange,
    SyncReport,
)
from hmsync.storage import restrictions
from hmsync.sync import arguments, doctor, recovery, status
from hmsync.sync.errors import RelayUnreachable
from hmsync.sync.formats.payloads import Announce
from hmsync.sync.log import outbox
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.scheduling.scheduler import Scheduler
from hmsync.sync.spaces import access_keys, directory, identity, membership, open_invites, review
from hmsync.sync.tables import announcements

_ANNOUNCEMENT_SECONDS_MAX = 366 * 24 * 3600

_OWN_DEVICE = (
    "That device is senior to this one, so whoever holds it could contest this."
    " Remove it again with your recovery key: `hmsync device remove ID --recovery-key WORDS`."
)
_NEW_WORDS = (
    "It had set your recovery key, so that has been replaced."
    " Run `hmsync home recovery-key` now, and keep the new words."
)
_STILL_PERSONAL = (
    "It stays one of its owner's devices until they run `hmsync device remove`. Meanwhile, any of"
    " their devices that still has hmsync 0.1.0 would let in what it invites."
)
_IF_FORCED = (
    " Or add `--force`: what they have written since this device last synced is then hidden from"
    " all, and held for review."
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

    def remove_device(self, name: str, id: str, words: str | None, force: bool) -> RosterChange:
        keys = None if words is None else recovery.from_words(words)

        def remove(replica: Replica) -> tuple[bool, list[str]]:
            device = directory.find_device(replica, id)
            if keys and device == replica.keys.public:
                identity.renew(self._replicas, keys)
            removal = membership.remove_device(self._replicas, replica.space, device, keys)
            own, advice = replica.person_of(device) == replica.person, []
            if not removal.final:
                advice.append(_OWN_DEVICE if own else _SENIOR_ADMIN)
            if removal.its_devices:
                ids = ", ".join(key.hex()[:8] for key in removal.its_devices)
                advice.append(f"It had let in {ids}: remove any of those that you do not know.")
            advice += _name_ways_back_in(replica, [device])
            if not replica.personal:
                advice.append(_STILL_PERSONAL)
            return removal.final, [*advice, _NEW_WORDS] if removal.new_words else advice

        return self._change(name, remove, force)

    def remove_member(self, name: str, id: str, force: bool) -> RosterChange:
        def remove(replica: Replica) -> tuple[bool, list[str]]:
            person = directory.find_member(replica, id)
            final = membership.remove_member(replica, person)
            advice = _name_ways_back_in(replica, membership.keys_ever(replica, person))
            return final, advice if final else [_SENIOR_ADMIN, *advice]

        return self._change(name, remove, force)

    def set_role(self, name: str, id: str, role: str, force: bool) -> RosterChange:
        checked = arguments.role(role)

        def change(replica: Replica) -> tuple[bool, list[str]]:
            person = directory.find_member(replica, id)
            if role == "admin" and any(k.id == person.hex() for k in access_keys.listed(replica)):
                raise NotAllowed("An access key cannot be an admin.", "Choose reader or writer.")
            final = membership.set_role(replica, person, checked)
            return final, [] if final else [_SENIOR_ADMIN]

        return self._change(name, change, force)

    def hand_over(self, name: str, id: str, words: str) -> RosterChange:
        keys = recovery.from_words(words)

        def change(replica: Replica) -> tuple[bool, list[str]]:
            membership.hand_over(replica, directory.find_member(replica, id), keys)
            return True, []

        return self._change(name, change, force=False)

    def create_access_key(self, name: str, role: KeyRole, label: str) -> NewAccessKey:
        if name == PERSONAL:
            raise NotAllowed(
                "An access key opens a whole space, so there is none for `personal`.",
                "Make a company space with `hmsync space create NAME`, and a key for that.",
            )
        if role not in ("reader", "writer"):
            raise InvalidInput(f"A key cannot be {role!r:.40}.", "Choose reader or writer.", "role")
        space, label = self._replicas.named(name), arguments.name(label or "") or ""
        self._require_relay(name, "No key was made", "")
        with self._replicas.changing(space) as replica:
            made = access_keys.create(replica, role, label, self._replicas.now())
        self._require_relay(name, "The key cannot be used", f" Then revoke {label!r}.")
        return made

    def access_keys(self, name: str | None) -> list[AccessKey]:
        return list(chain(*self._replicas.read_each(access_keys.listed, name)))

    def revoke_access_key(self, name: str, label: str) -> RosterChange:
        def revoke(replica: Replica) -> tuple[bool, list[str]]:
            person = bytes.fromhex(access_keys.find(replica, label))
            return membership.remove_member(replica, person), []

        return self._change(name, revoke, force=False, if_forced="")

    def invites(self, name: str | None) -> list[Invite]:
        listed = partial(open_invites.listed, now=self._replicas.now())
        return list(chain(*self._replicas.read_each(listed, name)))

    def withdraw_invite(self, id: str) -> SyncReport:
        """A code for one's own device is withdrawn from each space that it opens."""
        self._scheduler.sync()
        found = self.invites(None)
        names = {each.id: each.name or "" for each in found if each.state == "open"}
        key = directory.pick(names, id, "open invite", "hmsync invite list")
        with self._replicas.core.db.write():
            for each in (each for each in found if (each.id, each.state) == (key, "open")):
                with self._replicas.changing(self._replicas.named(each.space)) as replica:
                    open_invites.withdraw(replica, bytes.fromhex(key))
        return self._scheduler.sync()

    def become_new_device(self, words: str) -> str | None:
        original = identity.renew(self._replicas, recovery.from_words(words))
        return original.hex() if original else None

    def recovery_key(self) -> str:
        if words := recovery.reveal(self._replicas.core):
            return words
        raise NotAllowed(
            "Your recovery key was shown when you first connected, and no device keeps it.",
            "If you have lost it, run `hmsync home recovery-key --replace`.",
        )

    def replace_recovery_key(self, old: str | None) -> str:
        keys = None if old is None else recovery.from_words(old)
        self._scheduler.sync()
        membership.replace_recovery_key(self._replicas, keys)
        self._scheduler.sync()
        return self.recovery_key()

    def held(self, name: str | None) -> list[HeldEntry]:
        return list(chain(*self._replicas.read_each(review.held, name)))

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
            if restrictions.needs_review(replica.sql, replica.space):
                raise NotAllowed(f"{name!r} requires review, so only admins announce.", "Ask one.")
            [entry] = outbox.publish(replica, [outbox.Outgoing(payload)])
            return announcements.find(replica.core, entry.id)

    def confirm_erasure(self, name: str | None) -> list[ErasureStatus]:
        self._scheduler.sync()
        return self._replicas.read_each(status.erasure_status, name)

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
        self,
        name: str,
        change: Callable[[Replica], tuple[bool, list[str]]],
        force: bool,
        if_forced: str = _IF_FORCED,
    ) -> RosterChange:
        """A removal or demotion holds whatever its signer lacks, so it needs a sync first."""
        space = self._replicas.named(name)
        self._scheduler.sync()
        with self._replicas.changing(space) as replica:
            # A device that is removed from `personal` is removed from the other spaces too.
            unread = self._replicas.read_each(status.why_unread, None if replica.personal else name)
            cuts = replica.roster.cuts_in_effect
            final, advice = change(replica)
            takes_rights = replica.roster.cuts_in_effect != cuts
            if takes_rights and not force and (problem := next(filter(None, unread), None)):
                raise RelayUnreachable(
                    f"Nothing was changed, as this needs a sync first. {problem}",
                    f"Try again once `hmsync sync` works.{if_forced}",
                )
        return RosterChange(final, " ".join(advice) or None, self._scheduler.sync())

    def _require_relay(self, name: str, outcome: str, afterwards: str) -> None:
        relays = [relay for relay in self._scheduler.sync().relays if relay.space == name]
        if relays and not any(relay.state == "in sync" for relay in relays):
            problem = relays[0].problem or "Run `hmsync sync`."
            raise RelayUnreachable(f"{outcome}: no relay is in sync.", problem + afterwards)

    def _find_held(self, id: str) -> tuple[int, bytes]:
        spaces = {entry.id: entry.space for entry in self.held(None)}
        found = directory.pick(
            dict.fromkeys(spaces, ""), id, "held entry", "hmsync device held list"
        )
        return self._replicas.named(spaces[found]), bytes.fromhex(found)


def _name_ways_back_in(replica: Replica, keys: list[bytes]) -> list[str]:
    """The people whom these keys let in, and the access keys that they made, and so have seen."""
    invitations = replica.roster.membership.invitations.values()
    invited = {each.terms.person.hex() for each in invitations if each.inviter in keys}
    made = {key.id: key.name for key in access_keys.listed(replica) if key.id in invited}
    names, advice = directory.person_names(replica), []
    let_in = (
        p.hex() for p in membership.people_let_in(replica.roster, keys) if p != replica.person
    )
    if people := ", ".join(names.get(id, id[:8]) for id in let_in if id not in made):
        advice.append(f"They had let in {people}, who stay: remove any whom you do not know.")
    if made:
        advice.append(
            "They can go on reading with any access key that they made and kept. Revoke and replace"
            f" {', '.join(made.values())}: `hmsync access-key revoke NAME --space SPACE`."
        )
    return advice
