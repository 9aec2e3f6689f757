"""What one search is asked to do."""

from collections.abc import Collection
from typing import NamedTuple

from hmsync.model.filters import Filters
from hmsync.model.memory import Memory

QUESTION_CHARS_MAX = 2_000


class Request(NamedTuple):
    text: str
    filters: Filters
    limit: int
    similarity_min: float | None = None
    without_ids: Collection[str] = ()
    without_session: str | None = None

    def leaves_out(self, memory: Memory) -> bool:
        in_session = memory.session is not None and memory.session == self.without_session
        return in_session or memory.id in self.without_ids


def abridged(question: str, chars: int = QUESTION_CHARS_MAX) -> str:
    """Of a long question, the start and the end. What lies between is usually pasted."""
    half = chars // 2
    return question if len(question) <= 2 * half + 1 else f"{question[:half]} {question[-half:]}"
