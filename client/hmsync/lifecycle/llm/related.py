"""Chooses the kept memories that a model sees beside a session, to confirm or replace."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from msgspec.structs import replace

from hmsync.model.exchanges import turn_of
from hmsync.model.filters import Filters
from hmsync.model.memory import PERSONAL, Memory
from hmsync.recall.service import Recall
from hmsync.storage.reader import Reader

RELATED_MAX = 30
_KINDS = (
    "rule",
    "convention",
    "preference",
    "decision",
    "lesson",
    "fact",
    "infrastructure",
    "note",
)
_OWN_MAX, _RULES_MAX = 10, 8
_QUERIES_MAX, _QUERY_CHARS_MAX, _HITS_PER_QUERY = 12, 600, 4


def related_memories(reader: Reader, recall: Recall, exchanges: Sequence[Memory]) -> list[Memory]:
    """Those taken from this session, the latest rules, and the best matches of its turns.

    Only the personal space is read, and only this project and memories that have none.
    """
    last = exchanges[-1]
    lasting = Filters(
        space=PERSONAL, project=last.project or "", with_projectless=True, kind=_KINDS
    )
    own = reader.matching(replace(lasting, session=last.session), _OWN_MAX)
    rules = reader.matching(replace(lasting, kind=_KINDS[:3]), _RULES_MAX)
    turns = [turn_of(exchange) for exchange in exchanges[:: 1 + len(exchanges) // _QUERIES_MAX]]
    hits = [
        recall.search(query, lasting, _HITS_PER_QUERY, load_model=False)
        for turn in turns
        if (query := f"{turn.prompt or turn.plan} {turn.reply}"[:_QUERY_CHARS_MAX].strip())
    ]
    matches = [hit.memory for hit in chain.from_iterable(zip_longest(*hits)) if hit]
    said = [memory for memory in own if memory.derived_from]
    return list({memory.id: memory for memory in (*said, *rules, *matches)}.values())[:RELATED_MAX]
