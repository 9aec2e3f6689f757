"""The calls of `Store` about spaces and who is in them. An id may be a prefix, or a name."""

from hmsync.api.base import Calls
from hmsync.model.access_keys import AccessKey, KeyRole, NewAccessKey
from hmsync.model.memory import PERSONAL
from hmsync.model.sync_reports import (
    Device,
    HeldEntry,
    Invitation,
    Invite,
    Member,
    Role,
    RosterChange,
    SpaceStatus,
    SyncReport,
)


class MembershipCalls(Calls):
    def spaces(self) -> list[SpaceStatus]:
        """`personal`, and the company spaces on this device."""
        from hmsync.sync import status

        return status.spaces(self._owner_device().sync.replicas)

    def create_space(self, name: str) -> SpaceStatus:
        """A company space, with you as its admin, on the relays of `personal`."""
        return self._owner_device().sync.connecting.create_space(name)

    def leave_space(self, name: str) -> SyncReport:
        """Leave on all your devices, and drop this copy. `personal` is only disconnected, here."""
        return self._owner_device().sync.connecting.leave(name)

    def invite(
        self,
        *,
        space: str = PERSONAL,
        role: Role | None = None,
        name: str | None = None,
        days: float = 7,
    ) -> Invitation:
        """A code for one device: your own next one, or in a company space a new member's."""
        return self._owner_device().sync.connecting.invite(space, role, name, days)

    def devices(self, *, space: str = PERSONAL) -> list[Device]:
        """The devices that are in a space now."""
        return self._synced_owner_device().sync.managing.devices(space)

    def members(self, *, space: str = PERSONAL) -> list[Member]:
        """The people in a space, most senior admin first."""
        return self._synced_owner_device().sync.managing.members(space)

    def invites(self, *, space: str | None = None) -> list[Invite]:
        """The codes that can still be used, and any that were misused."""
        return self._synced_owner_device().sync.managing.invites(space)

    def withdraw_invite(self, id: str) -> SyncReport:
        """Make an open invite's code useless, and change the keys."""
        return self._owner_device().sync.managing.withdraw_invite(id)

    def remove_device(
        self,
        id: str,
        *,
        space: str = PERSONAL,
        recovery_key: str | None = None,
        force: bool = False,
    ) -> RosterChange:
        """Shut a device out, and change the keys. From `personal`, it leaves all your spaces.

        Like `remove_member` and a demotion, it syncs first, and offline it needs `force`.
        """
        return self._owner_device().sync.managing.remove_device(space, id, recovery_key, force)

    def remove_member(self, id: str, *, space: str, force: bool = False) -> RosterChange:
        """Shut out a person with all their devices, and change the keys."""
        return self._owner_device().sync.managing.remove_member(space, id, force)

    def set_role(self, id: str, role: Role, *, space: str, force: bool = False) -> RosterChange:
        """Make a member a reader, a writer or an admin."""
        return self._owner_device().sync.managing.set_role(space, id, role, force)

    def hand_over(self, id: str, *, space: str, recovery_key: str) -> RosterChange:
        """As the most senior admin, put another admin above yourself."""
        return self._owner_device().sync.managing.hand_over(space, id, recovery_key)

    def create_access_key(self, *, space: str, name: str, role: KeyRole = "reader") -> NewAccessKey:
        """As an admin, make a key that lets jobs into a company space. Keep its `key`."""
        return self._owner_device().sync.managing.create_access_key(space, role, name)

    def access_keys(self, *, space: str | None = None) -> list[AccessKey]:
        """The access keys that have not been revoked, without their secrets."""
        return self._synced_owner_device().sync.managing.access_keys(space)

    def revoke_access_key(self, name: str, *, space: str) -> RosterChange:
        """Shut out a key with any device that it let in, and change the space's keys."""
        return self._owner_device().sync.managing.revoke_access_key(space, name)

    def held(self, *, space: str | None = None) -> list[HeldEntry]:
        """What removed or demoted devices wrote too late to be accepted."""
        return self._synced_owner_device().sync.managing.held(space)

    def adopt(self, id: str) -> int:
        """Accept a held entry's changes in your own name. Returns how many there were."""
        return self._owner_device().sync.managing.adopt(id)

    def dismiss(self, id: str) -> None:
        """Stop listing a held entry on this device."""
        self._owner_device().sync.managing.dismiss(id)

    def recovery_key(self) -> str:
        """The words that open this home and its backups. A connected device no longer has them."""
        return self._owner_device().sync.managing.recovery_key()

    def replace_recovery_key(self, *, old: str | None = None) -> str:
        """New words, in every space. With the `old` ones, the new also outrank your devices."""
        return self._owner_device().sync.managing.replace_recovery_key(old)
