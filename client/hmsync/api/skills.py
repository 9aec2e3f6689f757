"""The calls of `Store` for layer 5."""

from collections.abc import Sequence

from hmsync.api.base import Calls
from hmsync.lifecycle import skills
from hmsync.lifecycle.arguments import checked
from hmsync.lifecycle.reports import Skill
from hmsync.model.checks import check_count
from hmsync.model.drafts import parse_draft

_HITS_RANKED = 30


class SkillCalls(Calls):
    def save_skill(
        self,
        name: str,
        steps: str | Sequence[str],
        *,
        project: str | None = None,
        tags: Sequence[str] | None = None,
        space: str | None = None,
    ) -> Skill:
        """Save a procedure, as one text or a list of steps. A known name keeps its record."""
        given = {"title": checked(name=name).name, "text": skills.as_text(steps), "kind": "skill"}
        draft = parse_draft(
            self._placed({**given, "project": project, "tags": tags, "space": space})
        )
        return skills.save(self._device.core, self._scope, draft)

    def skills(self, *, project: str | None = None) -> list[Skill]:
        """The skills, the most successful first."""
        return skills.listed(
            self._synced_device().core, self._scope, checked(project=project).project
        )

    def match_skills(self, task: str, *, project: str | None = None, limit: int = 5) -> list[Skill]:
        """The skills that fit a task, ranked by fit and by how often they have worked."""
        check_count("limit", limit)
        filters = self._filters({"kind": "skill", "project": project})
        hits = self._synced_device().recall.search(
            checked(task=task).task, filters, _HITS_RANKED + limit
        )
        return skills.ranked(self._device.core, hits)[:limit]

    def record_outcome(self, skill: str, *, success: bool, project: str | None = None) -> Skill:
        """Record how using a skill went. `skill` is its name or id."""
        checked(name=skill, success=success, project=project)
        core = self._synced_device().core
        return skills.record(core, skills.find(core, self._scope, skill, project), success)
