"""Layer 5: procedures, each with a record of how often it worked."""

from collections.abc import Sequence

from msgspec.structs import replace

from hmsync.lifecycle.reports import Skill
from hmsync.lifecycle.strength import RECALLED
from hmsync.model.drafts import Changes, Draft
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import Hit, Memory
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef

SUCCEEDED, FAILED = "succeeded", "failed"
# A good record must not carry a skill into tasks that it has nothing to do with.
_SHARE_OF_BEST_MATCH_MIN = 0.5


def as_text(steps: str | Sequence[str]) -> str:
    if isinstance(steps, str):
        return steps
    if not isinstance(steps, Sequence) or not all(isinstance(step, str) for step in steps):
        raise InvalidInput("The steps are not text.", "Give one string, or a list of strings.")
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, start=1))


def save(core: Core, scope: Scope, draft: Draft) -> Skill:
    """Saving under a known name gives that skill new steps, and keeps its record."""
    named = replace(draft, key=f"skill:{draft.project or ''}\n{(draft.title or '').casefold()}")
    with core.ledger.batch():
        [place] = core.writer.add([named], scope)
        core.writer.restore(place)
        changes = Changes(text=draft.text, title=draft.title)
        core.writer.edit(place, replace(changes, tags=draft.tags) if draft.tags else changes)
    return read(core, place)


def read(core: Core, place: MemoryRef) -> Skill:
    with core.db.read():
        state = core.writer.state(place)
        name = core.reader.memory(place.row).title
    successes, failures = max(0, state.count(SUCCEEDED)), max(0, state.count(FAILED))
    # One success in one try is weaker evidence than nine in ten, and an untried skill is even.
    rate = round((successes + 1) / (successes + failures + 2), 3)
    return Skill(place.id, name, state.text, state.project, successes, failures, rate)


def success_rate(core: Core, memory: Memory) -> float:
    return read(core, _place_of(core, memory)).success_rate


def listed(core: Core, scope: Scope, project: str | None) -> list[Skill]:
    """The most successful first."""
    filters = Filters(kind="skill", project=project, with_projectless=True, scope=scope)
    with core.db.read():
        skills = [read(core, place) for place in core.reader.locate(filters)]
    return sorted(skills, key=lambda skill: -skill.success_rate)


def ranked(core: Core, hits: Sequence[Hit]) -> list[Skill]:
    """Search results, reordered by how well they match and how often they worked."""
    skills = []
    for hit in hits:
        if hits[0].score > 0 and (match := hit.score / hits[0].score) >= _SHARE_OF_BEST_MATCH_MIN:
            skill = read(core, _place_of(core, hit.memory))
            skills.append(replace(skill, score=round(match * skill.success_rate, 3)))
    return sorted(skills, key=lambda skill: -(skill.score or 0))


def find(core: Core, scope: Scope, name_or_id: str, project: str | None) -> MemoryRef:
    """A project's own skill is preferred to one of the same name without a project."""
    wanted = name_or_id.strip().casefold()
    filters = Filters(kind="skill", project=project, with_projectless=True, scope=scope)
    skills = core.reader.matching(filters)
    found = [skill for skill in skills if skill.title.casefold() == wanted]
    found = [skill for skill in found if skill.project == project] or found
    found = found or [skill for skill in skills if len(wanted) > 3 and skill.id.startswith(wanted)]
    if not found:
        raise NotFound(f"There is no skill {name_or_id!r:.80}.", "See `hmsync skill list`.")
    if len(found) > 1:
        raise InvalidInput(f"Several skills are called {name_or_id!r}.", "Give its project or id.")
    return _place_of(core, found[0])


def record(core: Core, place: MemoryRef, success: bool) -> Skill:
    core.writer.change(place, counters={SUCCEEDED: 1, RECALLED: 1} if success else {FAILED: 1})
    return read(core, place)


def _place_of(core: Core, memory: Memory) -> MemoryRef:
    return core.reader.find(memory.id, None, core.spaces.named(memory.space).id)
