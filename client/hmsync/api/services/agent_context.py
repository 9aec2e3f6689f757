"""What to put before a coding agent at each of the five moments of recall."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hmsync.api.agents import WAIT_SECONDS, write_briefing
from hmsync.api.base import Calls
from hmsync.api.services.loaded_rules import loaded_lines, subagent_loads_files
from hmsync.api.services.project_links import ProjectLinks
from hmsync.api.services.working_memory import WorkingMemory
from hmsync.model.errors import StorageFailed
from hmsync.model.filters import OWNER, Filters
from hmsync.model.rules_files import is_among
from hmsync.model.sessions import Moment
from hmsync.recall import briefing, failures, files, looking_back, shown
from hmsync.recall.blocks import Block, Entry, estimate_tokens, is_for_agents, write_block
from hmsync.recall.context import ENTRY_TOKENS_MAX
from hmsync.recall.staleness import with_staleness
from hmsync.transcripts.commands import error_in

_PROMPT_CHARS_MAX = 4_000
_FAILURE_CANDIDATES = 20
_NOTE_TOKENS_MAX = 150
_SUBAGENT_TOKENS_MAX = 1_000
_NOTICE_BUDGET_MIN = 600


class Place(NamedTuple):
    """Where an agent is working."""

    session: str
    project: str | None
    branch: str | None = None
    root: Path | None = None  # of the repository
    tokens_max: int = 8_000  # the most that the host takes from one hook
    host: str = ""
    folder: Path | None = None  # where the session started


class AgentContext:
    """Each call returns the text to add, which is often empty, and records what that shows.

    A memory is shown once until the session is compacted, and all moments share one budget.
    """

    def __init__(self, store: Calls) -> None:
        self._store = store
        self._core = store._owner_device().core
        self._settings = self._core.settings.agents

    def at_start(self, place: Place, *, resumed: bool = False) -> str:
        """The briefing. A resumed session still has the one that it was given."""
        if resumed:
            return ""
        self.after_compaction(place)
        budget = min(
            self._settings.briefing_tokens, self._settings.session_tokens, place.tokens_max
        )
        folder = place.folder or place.root
        notice = ProjectLinks(self._store).notice(folder) if budget > _NOTICE_BUDGET_MIN else ""
        request = briefing.Request(
            place.project,
            OWNER,
            budget - estimate_tokens(notice),
            place.branch,
            working=WorkingMemory(self._store).items(place.session),
            annotate=partial(with_staleness, self._core, place.root),
            loaded=loaded_lines(place.host, place.root),
        )
        block = write_briefing(self._core, request)
        return "\n".join(filter(None, (notice, self._give(place, "start", lambda: block))))

    def at_prompt(self, place: Place, prompt: str) -> str:
        seen = shown.in_context(self._core, place.session, "prompt")
        budget = self._budget(place, seen)
        if not budget:
            return ""
        recall, within = self._store._synced_device().recall, self._within(place)
        entries = looking_back.answer(self._core, prompt, within, place.branch)
        if entries is None:
            found = recall.entries(
                prompt[:_PROMPT_CHARS_MAX],
                within,
                seen.ids,
                seen.own_turns,
                rerank=True,
                session=place.session,
            )
            entries = [with_staleness(self._core, place.root, entry) for entry in found]
        return self._give_new(place, "prompt", entries, budget, ENTRY_TOKENS_MAX)

    def on_file(self, place: Place, path: str) -> str:
        """`path` is relative to the repository, with forward slashes."""
        seen = shown.in_context(self._core, place.session, "file")
        within, budget = self._within(place), self._budget(place, seen)
        with self._core.db.read():
            notes = list(files.notes(self._core, path, within, seen))
        entries = [
            note if note.memory.kind == "exchange" else with_staleness(self._core, place.root, note)
            for note in notes
        ]
        return self._give_new(place, "file", entries, budget, _NOTE_TOKENS_MAX)

    def on_failure(self, place: Place, output: str) -> str:
        error = error_in(output)
        if not (query := failures.signature(error)):
            return ""
        seen = shown.in_context(self._core, place.session, "failure")
        recall = self._store._owner_device().recall
        hits = recall.search_words(query, self._within(place), _FAILURE_CANDIDATES)
        candidates = [
            hit.memory
            for hit in hits
            if hit.memory.id not in seen.ids and hit.memory.session != (seen.own_turns or "")
        ]
        entries = list(failures.fixes(error, filter(is_for_agents, candidates)))
        return self._give_new(
            place, "failure", entries, self._budget(place, seen), _NOTE_TOKENS_MAX
        )

    def for_subagent(self, place: Place, agent_type: str = "") -> str:
        """The rules, since a subagent starts without its parent's briefing."""
        budget = min(_SUBAGENT_TOKENS_MAX, self._settings.briefing_tokens, place.tokens_max)
        has_files = subagent_loads_files(place.host, agent_type)
        loaded = loaded_lines(place.host, place.root) if has_files else set()
        rules = briefing.rules(self._core, place.project, budget, loaded)
        return self._give(place, "subagent", lambda: rules)

    def after_compaction(self, place: Place) -> None:
        """The model has lost what it was shown, and its own earlier turns."""
        with suppress(StorageFailed), self._core.db.write(WAIT_SECONDS):
            shown.clear_context(self._core, place.session)

    def _within(self, place: Place) -> Filters:
        return Filters(project=place.project or "", with_projectless=True)

    def _budget(self, place: Place, seen: shown.InContext) -> int:
        left = self._settings.session_tokens - seen.tokens
        return max(0, min(self._settings.prompt_tokens, place.tokens_max, left))

    def _give_new(
        self, place: Place, moment: Moment, entries: list[Entry], budget: int, each_max: int
    ) -> str:
        loaded = loaded_lines(place.host, place.root) if entries else set()
        wanted = [e for e in entries if is_for_agents(e.memory) and not is_among(e.memory, loaded)]

        def unseen() -> Block:
            ids = shown.in_context(self._core, place.session, moment).ids
            new = [entry for entry in wanted if entry.memory.id not in ids]
            return write_block("context", new, budget, each_max)

        return self._give(place, moment, unseen) if wanted else ""

    def _give(self, place: Place, moment: Moment, write: Callable[[], Block]) -> str:
        """Hooks of one session run side by side, so the block is written under the store's lock."""
        try:
            with self._core.db.write(WAIT_SECONDS):
                block = write()
                shown.record(self._core, place.session, moment, block)
        except StorageFailed:  # A busy store or a full disk must not hold the agent up.
            block = write()
        self._store._device.lifecycle.recalls.count_shown(block.ids)
        return block.text
