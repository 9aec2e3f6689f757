"""Writes the text that a session starts with, within a budget of tokens."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from hmsync.model.filters import OWNER, Filters, Scope
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.projects import short_name
from hmsync.recall.blocks import (
    Block,
    Entry,
    attribution,
    defuse,
    estimate_tokens,
    label,
    shorten,
    wrap,
)
from hmsync.recall.briefing_choice import Knowledge, handoffs, knowledge, ranked, recent_sessions
from hmsync.recall.projects import full_name, list_projects
from hmsync.storage.core import Core

BUDGET_MAX = 200_000
_WAKE_UP_BUDGET_MAX = 400  # Below this, headings and dates would crowd out the memories.
_ENTRY_TOKENS_MIN = 20
_TITLE_TOKENS = range(30, 7, -2)


class Notice(NamedTuple):
    """An announcement: who made it, and what it says."""

    origin: str
    message: str


class Request(NamedTuple):
    project: str | None
    scope: Scope
    budget: int
    branch: str | None = None
    notices: Sequence[Notice] = ()
    working: Sequence[Memory] = ()  # what a compacted session was in the middle of
    annotate: Callable[[Entry], Entry] = lambda entry: entry  # applied to lasting knowledge
    loaded: Set[str] = frozenset()  # the lines that the host loads from rules files


class Briefing(NamedTuple):
    block: Block
    notices_shown: int = 0  # The first so many.


class _Line(NamedTuple):
    lead: str
    text: str
    entry: Entry | None = None


@dataclass
class _Section:
    heading: str
    share: float  # of the budget
    line_tokens_max: int
    waiting: list[_Line]
    is_essential: bool = False  # Only such a section takes more than its share.
    lines: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    def fill(self, room: int) -> int:
        """Takes lines while they fit, and returns the tokens spent."""
        spent = 0
        while self.waiting:
            lead, text, entry = self.waiting[0]
            cost = _cost(lead) + (0 if self.lines else _cost(self.heading))
            text = defuse(text[: 4 * self.line_tokens_max + 1])
            shown = shorten(text, self.line_tokens_max)
            if cost + estimate_tokens(shown) > room - spent:
                if self.lines or room - cost < _ENTRY_TOKENS_MIN:
                    break
                shown = shorten(text, room - cost)
            self.lines.append(lead + shown)
            self.entries += [entry._replace(text=shown)] if entry else []
            spent += cost + estimate_tokens(shown)
            del self.waiting[0]
        return spent


def brief(core: Core, request: Request) -> Briefing:
    budget = request.budget
    with core.db.read():
        within = within_project(core, request.project, request.scope)
        # Conversations count only if they are the project's own.
        own = replace(within, with_projectless=False)
        known = knowledge(core, within, request.branch, budget // 25 + 5, request.loaded)
        handed_over = handoffs(core, own, request.branch)
        recent = recent_sessions(core, own, handed_over)
        opening = _opening(core, within, request.branch, budget)
    if budget <= _WAKE_UP_BUDGET_MAX:
        return Briefing(_lay_out(opening, [_wake_up(known, handed_over)], budget))
    announced = [_Line(label(origin), message) for origin, message in request.notices]
    working = [Entry(memory, memory.text, "in working memory") for memory in request.working]
    scale = max(1, budget // 3000)

    def lasting(entries: list[Entry]) -> list[_Line]:
        return _lines([request.annotate(entry) for entry in entries[: 10 * scale]])

    sections = [
        _Section("## The project", 0.1, 300 * scale, _lines(known.about), True),
        _Section("## Rules and preferences", 0.2, 120 * scale, _lines(known.rules), True),
        _Section("## Unread announcements", 0.07, 200 * scale, announced, True),
        _Section("## Where the work stands", 0.16, 450 * scale, _lines(handed_over), True),
        _Section("## Before the context was compacted", 0.1, 100, _lines(working), True),
        _Section("## Recent sessions", 0.12, 70, _lines(recent)),
        _Section("## Open errors and tasks", 0.06, 90 * scale, _lines(known.unfinished)),
        _Section("## Decisions", 0.08, 90 * scale, lasting(known.decisions)),
        _Section("## Lessons", 0.06, 90 * scale, lasting(known.lessons)),
        _Section("## Also known", 0.05, 70 * scale, lasting(known.others)),
    ]
    block = _lay_out(opening, sections, budget)
    return Briefing(block, len(request.notices) - len(announced))


def rules(core: Core, project: str | None, budget: int, loaded: Set[str]) -> Block:
    """The part of a briefing that binds whoever works in the project."""
    with core.db.read():
        within = within_project(core, project, OWNER)
        known = knowledge(core, within, None, budget // 25 + 5, loaded)
    return _lay_out("", [_Section("## Rules and preferences", 1, 120, _lines(known.rules))], budget)


def overview(core: Core, project: str | None, budget: int, scope: Scope) -> str:
    """Ids and titles by kind. Titles are cut shorter before any is left out."""
    with core.db.read():
        memories = ranked(core, within_project(core, project, scope), budget // 10)
    memories = [memory for memory in memories if not memory.parent][: budget // 10]
    lengths = iter(_TITLE_TOKENS)
    listed, length = len(memories), next(lengths)
    while listed:
        lines = list(_titles(memories[:listed], length))
        if listed < len(memories):
            lines.append("More are left out, and can be searched for.")
        text = wrap("overview", lines)
        if (cost := estimate_tokens(text)) <= budget:
            return text
        if length == _TITLE_TOKENS[-1]:
            listed = min(listed - 1, listed * budget // cost)
        length = next(lengths, length)
    return ""


def within_project(core: Core, project: str | None, scope: Scope) -> Filters:
    name = full_name(core, project, scope) if project else ""
    return Filters(project=name, with_projectless=True, scope=scope)


def _opening(core: Core, within: Filters, branch: str | None, budget: int) -> str:
    if not within.project:
        names = [project.name for project in list_projects(core, within.scope or Scope())[:5]]
        line = f"Outside any project. Recent ones: {', '.join(names)}." if names else ""
    elif latest := core.reader.matching(
        replace(within, with_projectless=False, until=core.clock()), 1
    ):
        is_brief = budget <= _WAKE_UP_BUDGET_MAX
        name = (is_brief and short_name(within.project)) or within.project
        on_branch = f", on branch {branch}" if branch else ""
        line = f"Project {name}{on_branch}, last active {latest[0].at.date()}."
    else:
        line = ""
    return line and shorten(defuse(line), max(budget // 10, 30))


def _wake_up(known: Knowledge, handed_over: list[Entry]) -> _Section:
    """The pinned memories, then the best of each sort in turn."""
    sorts = (known.rules, known.about, known.decisions, known.unfinished, known.lessons)
    turns = zip_longest(*sorts, handed_over, known.others)
    entries = [entry for turn in turns for entry in turn if entry]
    entries.sort(key=lambda entry: (not entry.memory.pinned, entry.memory.importance < 0.8))
    lines = [
        _Line(
            "- " if entry.memory.space == PERSONAL else attribution(entry.memory),
            " ".join(entry.memory.text[:200].split()),
            entry,
        )
        for entry in entries
    ]
    return _Section("", 1, 30, lines)


def _lay_out(opening: str, sections: list[_Section], budget: int) -> Block:
    lines = [opening] if opening else []
    room = total = budget - estimate_tokens(wrap("memory", lines)) - 1
    for section in sections:
        room -= section.fill(int(total * section.share))
    for section in sections:
        room -= section.fill(room) if section.is_essential else 0
    for section in sections:
        lines += filter(None, [section.heading, *section.lines]) if section.lines else []
    if not lines or room < 0:
        return Block("", [])
    return Block(wrap("memory", lines), [e for section in sections for e in section.entries])


def _lines(entries: list[Entry]) -> list[_Line]:
    return [_Line(attribution(entry.memory), entry.text, entry) for entry in entries]


def _titles(memories: list[Memory], tokens_max: int) -> Iterator[str]:
    def heading(memory: Memory) -> str:
        return memory.kind + ("" if memory.space == PERSONAL else f", shared in {memory.space}")

    for name, group in groupby(sorted(memories, key=heading), heading):
        yield f"## {defuse(name)}"
        yield from (f"{m.short_id} {shorten(defuse(m.title), tokens_max)}" for m in group)


def _cost(line: str) -> int:
    return estimate_tokens(line) + 1
