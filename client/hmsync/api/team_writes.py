"""Writes that concern a company space: those that become proposals, and corrections of copies."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from hmsync.api.device import Device
from hmsync.model.drafts import Draft
from hmsync.model.errors import HmsyncError, InvalidInput, NotFound, with_field
from hmsync.model.filters import OWNER, Filters
from hmsync.model.memory import PERSONAL
from hmsync.model.personal import Sign, signs_of
from hmsync.model.team import Action
from hmsync.storage import restrictions, sharing
from hmsync.storage.reader import MemoryRef
from hmsync.storage.spaces import PERSONAL_ID

if TYPE_CHECKING:
    from hmsync.sync.team.service import Team

_NEVER_PROPOSED: set[Sign] = {"conversation", "private text"}


class TeamWrites:
    """For the store's owner. It loads the sync engine only to make a proposal."""

    def __init__(self, device: Device) -> None:
        self._device, self._core = device, device.core

    def needs_review(self, space: int, memory: str | None = None) -> bool:
        with self._core.db.read() as connection:
            return restrictions.needs_review(connection, space, memory)

    def concern(self, drafts: list[Draft]) -> bool:
        """Whether these may need more than to be added."""
        if any(draft.replaces for draft in drafts):
            return len(self._core.spaces.all()) > 1
        named = {draft.space for draft in drafts} - {PERSONAL}
        spaces = self._core.spaces.all() if named else []
        return any(self.needs_review(space.id) for space in spaces if space.name in named)

    def add(self, drafts: list[Draft]) -> list[MemoryRef]:
        added = []
        with self._core.ledger.batch():
            for item, draft in enumerate(drafts):
                try:
                    added.append(self._add(draft))
                except HmsyncError as error:
                    error.item = item
                    raise
        return added

    def share(self, ref: MemoryRef, space: str, *, tree: bool) -> MemoryRef:
        """The copy; or if that has to be proposed, the memory itself."""
        into = self._core.spaces.named(space).id
        is_own = ref.space == PERSONAL_ID and self._core.writer.state(ref).scope == OWNER
        if not is_own or not self.needs_review(into, sharing.copy_id(self._core, into, ref.id)):
            return sharing.share(self._core, ref, space, tree=tree)
        with self._core.ledger.batch():
            sharing.require_active(self._core, ref)
            pending: list[tuple[MemoryRef, str | None]] = [(ref, None)]
            for each, parent in pending:
                self._refuse_an_agent_if_personal(each)
                self._propose(into, each, parent=parent)
                copy = sharing.copy_id(self._core, into, each.id)
                children = self._core.reader.locate(Filters(parent=each.id)) if tree else []
                pending += [(child, copy) for child in children]
        return ref

    def propose_change(
        self, ref: MemoryRef, action: Action, fields: dict[str, Any], source: str | None = None
    ) -> str:
        from hmsync.sync.formats.payloads import Values
        from hmsync.sync.team.proposals import propose_change

        with self._team().changing(ref.space) as replica:
            return propose_change(replica, action, ref.id, Values(**fields), source)

    def follow_edit(self, ref: MemoryRef, old_text: str) -> None:
        """After a personal memory's text may have changed: so does that of each copy."""
        text = self._core.writer.state(ref).text
        for copy in self._copies_to_correct(ref, ref) if text != old_text else ():
            if self.needs_review(copy.space, copy.id):
                self._propose(copy.space, ref)
            else:
                self._core.writer.change(copy, fields={"text": text})

    def follow_replacement(self, old: MemoryRef, new: MemoryRef) -> None:
        for copy in self._copies_to_correct(old, new):
            if self.needs_review(copy.space, copy.id):
                self._propose(copy.space, new, replaces=copy.id)
            else:
                space = self._core.spaces.get(copy.space).name
                self._core.writer.supersede(copy, sharing.share(self._core, new, space, tree=False))

    def follow_end(self, ref: MemoryRef) -> None:
        for copy in self._copies(ref):
            if self.needs_review(copy.space, copy.id):
                self.propose_change(copy, "invalidate", {})
            else:
                end = self._core.writer.state(ref).valid_until
                self._core.writer.change(copy, fields={"valid_until": end})

    def _add(self, draft: Draft) -> MemoryRef:
        core, space = self._core, self._core.spaces.named(draft.space).id
        with with_field("replaces"):
            old = core.reader.find(draft.replaces, OWNER, space) if draft.replaces else None
        if not self.needs_review(space, old and old.id):
            [new] = core.writer.add([draft], OWNER)
            if old and old.id != new.id:
                self.follow_replacement(old, new)
            return new
        # The author keeps it meanwhile, and the space gets a proposal.
        with with_field("parent"):
            above = core.reader.find(draft.parent, OWNER) if draft.parent else None
        own_parent = above.id if above and above.space == PERSONAL_ID else None
        key = draft.key and f"hmsync:proposed:{core.spaces.get(space).salt}:{draft.key}"
        own = replace(draft, space=PERSONAL, replaces=None, parent=own_parent, key=key)
        [new] = core.writer.add([own], OWNER)
        if not old:
            self._refuse_an_agent_if_personal(new)
        parent = sharing.copy_id(core, space, own_parent) if own_parent else above and above.id
        self._propose(space, new, replaces=old and old.id, parent=parent, whole=True)
        return new

    def _propose(self, space: int, ref: MemoryRef, **options: Any) -> None:
        from hmsync.sync.team.proposals import propose_memory

        state = self._core.writer.state(ref)
        if signs_of(state) & _NEVER_PROPOSED:
            raise InvalidInput(
                "Exchanges, handoffs, unconfirmed statements and private text are not proposed.",
                "Add what the team should know as a memory of its own.",
            )
        with self._team().changing(space) as replica:
            propose_memory(replica, state, **options)

    def _refuse_an_agent_if_personal(self, ref: MemoryRef) -> None:
        """The whole team reads a proposal, before anyone has reviewed it."""
        signs = signs_of(self._core.writer.state(ref)) if restrictions.is_agent() else set()
        if signs & {"tag", "preference", "credential"}:
            raise InvalidInput(
                "An agent cannot send a team a preference, a credential, or what is tagged"
                " `personal` or `private`.",
                "Keep it personal. The user can send it with `hmsync memory share`.",
            )

    def _copies_to_correct(self, old: MemoryRef, new: MemoryRef) -> Iterator[MemoryRef]:
        """None gets a correction that is personal in a way that it is not itself."""
        state = self._core.writer.state
        for copy in self._copies(old):
            if signs_of(state(new)) <= signs_of(state(copy)) - _NEVER_PROPOSED:
                yield copy

    def _copies(self, ref: MemoryRef) -> Iterator[MemoryRef]:
        """The active copies of a personal memory, in spaces that this device writes in."""
        core = self._core
        for space in core.spaces.all() if ref.space == PERSONAL_ID else ():
            if space.id != PERSONAL_ID and not space.read_only:
                try:
                    copy = core.reader.find(
                        sharing.copy_id(core, space.id, ref.id), OWNER, space.id
                    )
                except NotFound:
                    continue
                if core.reader.memory(copy.row).status == "active":
                    yield copy

    def _team(self) -> "Team":
        from hmsync.sync.team.service import Team

        return Team(self._device.sync)
