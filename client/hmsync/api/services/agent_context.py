"""What to put before a coding agent at each of the five moments of recall."""

from pathlib import Path
from typing import NamedTuple

from hmsync.api.base import Calls
from hmsync.api.inside import Inside
from hmsync.model.sessions import Moment
from hmsync.recall import shown
from hmsync.recall.blocks import Block


class Place(NamedTuple):
    """Where an agent is working."""

    session: str
    project: str | None
    branch: str | None = None
    root: Path | None = None  # of the repository
    tokens_max: int = 8_000  # the most that the host takes from one hook


class AgentContext:
    """Each call returns the text to add, which is often empty, and records what that shows."""

    def __init__(self, store: Calls) -> None:
        self._store = store
        self._core = store._owned().core
        self._settings = self._core.settings.agents

    def at_start(self, place: Place, *, resumed: bool = False) -> str:
        """The briefing. A resumed session still has the one that it was given."""
        if resumed:
            return ""
        shown.clear_context(self._core, place.session)
        budget = min(self._settings.briefing_tokens, place.tokens_max)
        return self._give(place, "start", Inside(self._store).brief(place.project, budget))

    def at_prompt(self, place: Place, prompt: str) -> str:
        block = Inside(self._store).context(
            prompt[:4_000],
            project=place.project or "",
            budget=min(self._settings.prompt_tokens, place.tokens_max),
            exclude=shown.in_context(self._core, place.session).ids,
            exclude_session=place.session,
        )
        return self._give(place, "prompt", block)

    def on_file(self, place: Place, path: str) -> str:
        """`path` is relative to the repository, with forward slashes."""
        return ""

    def on_failure(self, place: Place, command: str, error: str) -> str:
        return ""

    def for_subagent(self, place: Place) -> str:
        return ""

    def after_compaction(self, place: Place) -> None:
        """The model has lost what it was shown, and its own earlier turns."""
        shown.clear_context(self._core, place.session)

    def _give(self, place: Place, moment: Moment, block: Block) -> str:
        if block.entries:
            shown.record(self._core, place.session, moment, block.entries)
        return block.text
