"""What a session's last exchanges tell about its next prompt."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from hmsync.model.exchanges import turn_of
from hmsync.model.filters import Filters
from hmsync.model.memory import Memory
from hmsync.recall import excerpts, prompts
from hmsync.recall.results import Found
from hmsync.recall.search.request import abridged
from hmsync.storage.reader import Reader

# A prompt stands "alone" outside any coding session, as an application's does.
Stage = Literal["alone", "first", "later"]

_EXCHANGES_READ, _CHARS_READ = 5, 6_000


class Conversation:
    """`own` picks the session's memories. They are read once, and not at all for "push it"."""

    def __init__(self, reader: Reader, own: Filters, *, was_answered: bool = False) -> None:
        self._reader = reader
        self._was_answered = was_answered  # The only trace of a session that is not recorded.
        self._own = replace(own, kind="exchange")

    def subject_of(self, prompt: str) -> str:
        """What to search for, or "" for "ok, go ahead", "push it" and their kind.

        "Have we seen this before?" takes the subject of the last prompt that had one.
        """
        prompt = abridged(prompt)
        if not prompts.only_recollects(prompt):
            return prompt if prompts.has_subject(prompt) else ""
        earlier = (abridged(turn_of(memory).prompt) for memory in self._latest)
        return next((each for each in earlier if not prompts.is_routine(each)), "")

    def stage_of(self, prompt: str) -> Stage:
        """A prompt that plainly asks what is remembered is as good as a new start."""
        if not self._own.session:
            return "alone"
        has_begun = self._was_answered or self._latest
        return "later" if has_begun and not prompts.recollects(prompt) else "first"

    def known_terms(self, found: Sequence[Found]) -> frozenset[str]:
        """Those of the prompt's terms that the session has used lately."""
        text = "\n".join(memory.text[:_CHARS_READ] for memory in self._latest)
        return excerpts.terms_in(text, found[0].match.rarities if found else {})

    @cached_property
    def _latest(self) -> list[Memory]:
        return self._reader.matching(self._own, _EXCHANGES_READ) if self._own.session else []
