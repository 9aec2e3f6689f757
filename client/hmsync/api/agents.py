"""The calls of `Store` that start an agent's session."""

from hmsync.api.base import Calls
from hmsync.api.inside import Inside
from hmsync.model.checks import check_count
from hmsync.recall import briefing
from hmsync.recall.projects import Project, list_projects


class AgentsCalls(Calls):
    def brief(self, project: str | None = None, *, budget: int = 3000) -> str:
        """What a session in `project`, or outside any, should know, within `budget` tokens.

        It shows each announcement once. It is empty if there is nothing to say.
        """
        return Inside(self).brief(project, budget).text

    def overview(self, project: str | None = None, *, budget: int = 5000) -> str:
        """The ids and titles of a project's memories, but for its exchanges."""
        self._filters({"project": project})
        check_count("budget", budget, briefing.BUDGET_MAX)
        return briefing.overview(self._pulled().core, project, budget, self._scope)

    def projects(self) -> list[Project]:
        """Every project that has an active memory, the most recently active first."""
        return list_projects(self._pulled().core, self._scope)
