"""What to show of a memory in a list, where there is no room for all of it."""

from hmsync.model.memory import Memory
from hmsync.recall import excerpts
from hmsync.recall.analysis import terms
from hmsync.recall.results import is_record

_TERMS_MAX = 30


def excerpt(memory: Memory, query: str, chars: int) -> str:
    """The passage that holds most of `query`. Of a session's turn, also how its answer starts."""
    wanted = dict.fromkeys(terms(query)[:_TERMS_MAX], 1.0)
    if memory.kind == "exchange" and is_record(memory):
        return excerpts.of_exchange(memory, wanted, chars)
    return excerpts.of_text(memory.text, wanted, chars)
