"""Writes the text that a session starts with, within a budget of tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import NamedTuple

from hmsync.model.exchanges import join_exchange, split_exchange
from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import PERSONAL, Memory, title_of
from hmsync.model.projects import short_name
from hmsync.recall.blocks import Block, Entry, attribution, defuse, estimate_tokens, shorten, wrap
from hmsync.recall.briefing_choice import Choice, choose, ranked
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


class _Entry(NamedTuple):
    lead: str
    text: str
    memory: Memory | None = None


@dataclass
class _Section:
    heading: str
    share: float  # of the budget, before what other sections leave is handed on
    entry_tokens_max: int
    waiting: list[_Entry]
    lines: list[str] = field(default_factory=list)
    whole: list[Entry] = field(default_factory=list)

    def fill(self, room: int) -> int:
        """Takes entries while they fit, and returns the tokens spent."""
        spent = 0
        while self.waiting:
            lead, text, memory = self.waiting[0]
            cost = _cost(lead) + (0 if self.lines else _cost(self.heading))
            text = defuse(text[: 4 * self.entry_tokens_max + 1])
            shown = shorten(text, self.entry_tokens_max)
            if cost + estimate_tokens(shown) > room - spent:
                if self.lines or room - cost < _ENTRY_TOKENS_MIN:
                    break
                shown = shorten(text, room - cost)
            self.lines.append(lead + shown)
            self.whole += [Entry(memory, shown)] if memory else []
            spent += cost + estimate_tokens(shown)
            del self.waiting[0]
        return spent


class Briefing(NamedTuple):
    block: Block  # Its ids are the memories that are shown whole.
    notices_shown: int = 0  # The first so many.


def brief(
    core: Core, project: str | None, budget: int, scope: Scope, notices: Sequence[Notice] = ()
) -> Briefing:
    with core.db.read():
        within = _within(core, project, scope)
        choice = choose(core, within, per_kind=budget // 25 + 5)
        opening = _opening(core, within, budget)
    if not (opening or notices or any(choice)):
        return Briefing(Block("", []))
    announced = [_Entry(f"- [{defuse(origin)}] ", message) for origin, message in notices]
    if budget <= _WAKE_UP_BUDGET_MAX:
        return Briefing(_lay_out(opening, [_wake_up(choice)], budget))
    sections = _sections(choice, announced, max(1, budget // 3000))
    block = _lay_out(opening, sections, budget)
    return Briefing(block, len(notices) - len(announced))


def overview(core: Core, project: str | None, budget: int, scope: Scope) -> str:
    """Ids and titles by kind. Titles are cut shorter before any is left out."""
    with core.db.read():
        memories = ranked(core, _within(core, project, scope), budget // 10)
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


def _within(core: Core, project: str | None, scope: Scope) -> Filters:
    name = full_name(core, project, scope) if project else ""
    return Filters(project=name, with_projectless=True, scope=scope)


def _opening(core: Core, within: Filters, budget: int) -> str:
    if not within.project:
        names = [project.name for project in list_projects(core, within.scope or Scope())[:5]]
        line = f"Outside any project. Recent ones: {', '.join(names)}." if names else ""
    elif latest := core.reader.matching(Filters(project=within.project, scope=within.scope), 1):
        is_brief = budget <= _WAKE_UP_BUDGET_MAX
        name = (is_brief and short_name(within.project)) or within.project
        line = f"Project {name}, last active {latest[0].at.date()}."
    else:
        line = ""
    return line and shorten(defuse(line), max(budget // 10, 30))


def _sections(choice: Choice, announced: list[_Entry], scale: int) -> list[_Section]:
    exchanges = [_exchange(memory, 60 * scale) for memory in choice.exchanges]
    return [
        _Section("## The project", 0.1, 300 * scale, _entries(choice.about)),
        _Section("## Rules and preferences", 0.17, 120 * scale, _entries(choice.rules)),
        _Section("## Unread announcements", 0.07, 200 * scale, announced),
        _Section("## Last handoff", 0.16, 450 * scale, _entries(choice.handoffs)),
        _Section("## Open errors and tasks", 0.1, 90 * scale, _entries(choice.unfinished)),
        _Section("## Decisions", 0.12, 90 * scale, _entries(choice.decisions)),
        _Section("## Lessons", 0.08, 90 * scale, _entries(choice.lessons)),
        _Section("## Latest exchanges, newest first", 0.14, 170 * scale, exchanges),
        _Section("## Also known", 0.06, 70 * scale, _entries(choice.others)),
    ]


def _wake_up(choice: Choice) -> _Section:
    """The pinned memories, then the best of each sort in turn."""
    sorts = (choice.rules, choice.about, choice.decisions, choice.unfinished, choice.lessons)
    turns = zip_longest(*sorts, choice.handoffs, choice.others)
    memories = [memory for turn in turns for memory in turn if memory] or choice.exchanges
    memories.sort(key=lambda memory: (not memory.pinned, memory.importance < 0.8))
    entries = [
        _Entry("- " if m.space == PERSONAL else attribution(m), " ".join(m.text[:200].split()))
        for m in memories
    ]
    return _Section("", 1, 30, entries)


def _lay_out(opening: str, sections: list[_Section], budget: int) -> Block:
    lines = [opening] if opening else []
    room = total = budget - estimate_tokens(wrap("memory", lines)) - 1
    for section in sections:
        room -= section.fill(int(total * section.share))
    for section in sections:
        room -= section.fill(room)
    for section in sections:
        lines += filter(None, [section.heading, *section.lines]) if section.lines else []
    text = wrap("memory", lines) if lines and room >= 0 else ""
    return Block(text, [id for section in sections for id in section.whole])


def _entries(memories: list[Memory]) -> list[_Entry]:
    return [_entry(memory) for memory in memories]


def _entry(memory: Memory) -> _Entry:
    says_more = memory.title != title_of(memory.text) and memory.title not in memory.text
    text = f"{memory.title}: {memory.text}" if says_more else memory.text
    return _Entry(attribution(memory), text, memory)


def _exchange(memory: Memory, prompt_tokens_max: int) -> _Entry:
    """A long prompt must not use up the room for its reply."""
    prompt, reply = split_exchange(memory.text)
    if not reply or (start := shorten(prompt, prompt_tokens_max)) == prompt:
        return _entry(memory)
    return _Entry(attribution(memory), join_exchange(start, reply))


def _titles(memories: list[Memory], tokens_max: int) -> Iterator[str]:
    def heading(memory: Memory) -> str:
        return memory.kind + ("" if memory.space == PERSONAL else f", shared in {memory.space}")

    for name, group in groupby(sorted(memories, key=heading), heading):
        yield f"## {defuse(name)}"
        yield from (f"{m.short_id} {shorten(defuse(m.title), tokens_max)}" for m in group)


def _cost(line: str) -> int:
    return estimate_tokens(line) + 1
