"""The calls of `Store` that start an agent's session."""

from contextlib import suppress

from hmsync.api.base import Calls
from hmsync.model.checks import check_count
from hmsync.model.errors import StorageFailed
from hmsync.model.filters import OWNER
from hmsync.recall import briefing
from hmsync.recall.blocks import Block
from hmsync.recall.projects import Project, list_projects
from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.sync.tables import announcements

# That a person has seen an announcement in their terminal does not mean that an agent has.
_BRIEFED = "briefed announcements"
WAIT_SECONDS = 0.3  # for the write that records what an agent was shown


class AgentsCalls(Calls):
    def brief(
        self, project: str | None = None, *, budget: int = 3000, branch: str | None = None
    ) -> str:
        """What a session in `project`, or outside any, should know, within `budget` tokens.

        It has the handoff of `branch`, or else the latest. It shows each announcement once, and is
        empty if there is nothing to say.
        """
        self._filters({"project": project, "branch": branch})
        check_count("budget", budget, briefing.BUDGET_MAX)
        request = briefing.Request(project, self._scope, budget, branch)
        return write_briefing(self._synced_device().core, request).text

    def overview(self, project: str | None = None, *, budget: int = 5000) -> str:
        """The ids and titles of a project's memories, but for its exchanges."""
        self._filters({"project": project})
        check_count("budget", budget, briefing.BUDGET_MAX)
        return briefing.overview(self._synced_device().core, project, budget, self._scope)

    def projects(self) -> list[Project]:
        """Every project that has an active memory, the most recently active first."""
        return list_projects(self._synced_device().core, self._scope)


def write_briefing(core: Core, request: briefing.Request) -> Block:
    """A briefing with the announcements that none has shown yet."""
    current = announcements.unexpired(core) if request.scope == OWNER else []
    removed = {core.spaces.get(space).name for space in core.spaces.removed()}
    current = [each for each in current if each.space not in removed]
    with core.db.read() as connection:
        briefed = local_values.get(connection, _BRIEFED, list[str]) or []
    unread = [each for each in current if each.id not in briefed]
    notices = [
        briefing.Notice(f"by {each.author} in {each.space}, {each.at.date()}", each.message)
        for each in unread
    ]
    block, notices_shown = briefing.brief(core, request._replace(notices=notices))
    if notices_shown:
        read = [each.id for each in current if each not in unread[notices_shown:]]
        # If the store is busy or full, they are shown once more.
        with suppress(StorageFailed), core.db.write(WAIT_SECONDS) as connection:
            local_values.put(connection, _BRIEFED, read)
    return block
