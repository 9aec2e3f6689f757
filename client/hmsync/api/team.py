"""The calls of `Store` for review and blame in a company space. An id may be a prefix."""

from typing import TYPE_CHECKING, Any, Literal, get_args

from hmsync.api.base import Calls
from hmsync.api.team_writes import TeamWrites
from hmsync.model.checks import check_count, check_label, check_text
from hmsync.model.drafts import parse_changes
from hmsync.model.errors import InvalidInput
from hmsync.model.kinds import layer_of
from hmsync.model.memory import Memory
from hmsync.model.team import LogEvent, Proposal, ProposalStatus, ReviewPolicy
from hmsync.storage.restrictions import WHOLE_SPACE

if TYPE_CHECKING:
    from hmsync.sync.team.service import Team

_PROPOSABLE = ("text", "title", "kind", "tags", "importance", "pinned", "project")


class TeamCalls(Calls):
    def proposals(
        self, *, space: str | None = None, status: ProposalStatus | Literal["any"] = "pending"
    ) -> list[Proposal]:
        """What waits for a person's decision, oldest first, with what each contradicts."""
        if status not in (statuses := (*get_args(ProposalStatus), "any")):
            raise InvalidInput(f"{status!r} is no status.", f"Use one of {', '.join(statuses)}.")
        team = self._synced_team()
        self._device.sync.propose_learned()
        return [self._compared(proposal) for proposal in team.proposals(space, status)]

    def proposal(self, id: str) -> Proposal:
        """One proposal, whatever has become of it."""
        return self._compared(self._synced_team().proposal(id))

    def propose_change(
        self,
        id: str,
        action: Literal["edit", "invalidate", "forget"] = "edit",
        *,
        source: str | None = None,
        **fields: Any,
    ) -> Proposal:
        """Ask for a change to a company space's memory. An edit takes `edit`'s main fields."""
        team, place = self._team(), self._find(id)
        team.company(self._memory(place).space)
        is_known = action in ("edit", "invalidate", "forget") and fields.keys() <= {*_PROPOSABLE}
        if not is_known or bool(fields) != (action == "edit") or None in fields.values():
            raise InvalidInput(
                "That change cannot be proposed.",
                f"Propose to forget, to invalidate, or a new {', '.join(_PROPOSABLE)}.",
            )
        checked = parse_changes(fields) if fields else None
        layer_of(fields.get("kind", "note"), self._device.core.settings.kinds)
        check_label("source", source)
        values = {name: getattr(checked, name) for name in fields}
        return team.proposal(TeamWrites(self._device).propose_change(place, action, values, source))

    def accept_proposal(
        self, id: str, *, text: str | None = None, replaces: str | None = None
    ) -> Memory:
        """Make the change, with `text` in place of the proposed one. Returns the memory.

        `replaces` is the id of a memory that it contradicts, which is then superseded.
        """
        if text is not None:
            check_text(text)
        return self._memory(self._members_team("accept a proposal").accept(id, text, replaces))

    def reject_proposal(self, id: str, *, purge: bool = False) -> Proposal:
        """Turn it down. With `purge`, erase its text everywhere, even if it was decided before."""
        team = self._members_team("reject a proposal")
        team.reject(id, purge=purge)
        return team.proposal(id)

    def review_policy(self, space: str) -> ReviewPolicy:
        """Whether the space requires review, and which of its memories are locked."""
        return self._synced_team().policy(space)

    def require_review(self, space: str, on: bool = True) -> ReviewPolicy:
        """As an admin, have every change wait for an admin. 0.1.0 can then only read the space."""
        return self._team().restrict(space, WHOLE_SPACE, on=bool(on))

    def lock(self, id: str, on: bool = True) -> ReviewPolicy:
        """As an admin, let only admins change a memory. 0.1.0 can then only read its space."""
        memory = self._memory(self._find(id))
        return self._team().restrict(memory.space, memory.id, on=bool(on))

    def space_log(
        self,
        space: str,
        *,
        author: str | None = None,
        memory: str | None = None,
        limit: int | None = None,
    ) -> list[LogEvent]:
        """Who added, changed, approved, forgot, joined and was removed, the latest first."""
        check_count("limit", 0 if limit is None else limit)
        check_label("author", author)
        check_label("memory", memory)
        events = self._synced_team().log(space)
        found = [e for e in events if e.subject.startswith((memory or "").lower())]
        if author is not None:
            found = [event for event in found if author.casefold() in _names_of_author(event)]
        return found[::-1][:limit]

    def rename_member(self, id: str, name: str, *, space: str | None = None) -> list[str]:
        """Rename `me` in all your spaces, or as an admin anyone in one. Returns the spaces."""
        return self._renamed("person", id, name, space)

    def rename_device(self, id: str, name: str, *, space: str | None = None) -> list[str]:
        """Rename `this` device, or as an admin any, in each of its spaces. Returns those."""
        return self._renamed("device", id, name, space)

    def _renamed(
        self, topic: Literal["person", "device"], id: str, name: str, space: str | None
    ) -> list[str]:
        if not isinstance(name, str):
            raise InvalidInput("`name` must be text.", "Give the new name.", "name")
        # An admin revokes a job's key by its name.
        return self._members_team("rename").rename(topic, id, name, space)

    def _compared(self, proposal: Proposal) -> Proposal:
        from hmsync.lifecycle import rivals

        if proposal.status == "pending" and proposal.action in ("add", "replace", "edit"):
            proposal.contradicts, proposal.similar = rivals.find(self._device.recall, proposal)
        return proposal

    def _members_team(self, action: str) -> "Team":
        if job := self._device.job:
            job.refuse(action)
        return self._synced_team()

    def _synced_team(self) -> "Team":
        team = self._team()
        self._synced_device()
        return team

    def _team(self) -> "Team":
        from hmsync.sync.team.service import Team

        return Team(self._owner_device().sync)


def _names_of_author(event: LogEvent) -> tuple[str, ...]:
    shown, id = event.author.casefold(), event.person[:8]
    return shown, shown.removesuffix(f" ({id})"), id, event.person
