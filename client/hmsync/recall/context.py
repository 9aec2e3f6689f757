"""Chooses what is worth putting before a prompt. Usually that is nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from hmsync.model.exchanges import HANDOFF_TAG
from hmsync.model.memory import Memory
from hmsync.recall import excerpts
from hmsync.recall.blocks import Entry, whole
from hmsync.recall.relevance import Judge
from hmsync.recall.results import Found, is_record, is_trusted
from hmsync.recall.simhash import is_near, simhash

BUDGET, ENTRY_TOKENS_MAX = 1_000, 450
HITS_CONSIDERED = 24
_HITS_JUDGED = 8
_MEMORIES_MAX = 6
_SHARE_OF_BEST_MIN = 0.6
_SIMHASH_CHARS = 1_000

# How much is shown of a statement, and of each record in turn. The first is likeliest to answer.
_STATEMENT_CHARS = 700
_RECORD_CHARS_FULL, _RECORD_CHARS_BRIEF = (1_100, 750, 350, 200), (700, 300)
# Once one record has passed, the subject is known to have a history, so the next need less.
_FOLLOWER_ALLOWANCE = 0.5


def contenders(found: Iterable[Found]) -> list[Found]:
    """The hits that come into question, each with its best passage."""
    trusted = [each for each in found if is_trusted(each.hit.memory)][:_HITS_JUDGED]
    return [each.with_passage() for each in trusted]


def choose(judge: Judge, found: Sequence[Found]) -> list[Entry]:
    passing = [each for each in found if is_record(each.hit.memory) and judge.reason(each)]
    wants_detail = any(map(judge.wants_detail, passing))
    sizes = list(_RECORD_CHARS_FULL if wants_detail else _RECORD_CHARS_BRIEF)
    entries: list[Entry] = []
    floor = None
    for each in _distinct(found):
        memory = each.hit.memory
        reason = judge.reason(each, _FOLLOWER_ALLOWANCE * bool(passing))
        if not reason or (is_record(memory) and not sizes):
            continue
        if floor is None:
            floor = _SHARE_OF_BEST_MIN * max(each.hit.score, 0)
        if each.hit.score >= floor:
            chars = sizes.pop(0) if is_record(memory) else _STATEMENT_CHARS
            entries.append(_entry(each, chars, reason))
    return _without_repeating_handoffs(entries[:_MEMORIES_MAX])


def with_newer(entries: Sequence[Entry], newer: Mapping[str, Memory]) -> list[Entry]:
    """Each memory that may correct an entry goes before it, so a tight budget cuts the older."""
    ordered: dict[str, Entry] = {}
    for entry in entries:
        if correction := newer.get(entry.memory.id):
            ordered.setdefault(correction.id, whole(correction, "may correct an older memory"))
            entry = entry._replace(text=f"(possibly outdated) {entry.text}")
        ordered.setdefault(entry.memory.id, entry)
    return list(ordered.values())


def _entry(found: Found, chars: int, reason: str) -> Entry:
    memory, rarities = found.hit.memory, found.match.rarities
    if memory.kind == "exchange" and is_record(memory):
        return Entry(memory, excerpts.of_exchange(memory, rarities, chars), reason)
    entry = whole(memory, reason)
    return entry._replace(text=excerpts.of_text(entry.text, rarities, chars))


def _without_repeating_handoffs(entries: Sequence[Entry]) -> list[Entry]:
    """A handoff is made from its session's exchanges, so it adds nothing to all of them."""
    shown = {entry.memory.id for entry in entries}

    def repeats(memory: Memory) -> bool:
        sources = memory.derived_from if HANDOFF_TAG in memory.tags else []
        return bool(sources) and shown.issuperset(sources)

    return [entry for entry in entries if not repeats(entry.memory)]


def _distinct(found: Iterable[Found]) -> Iterator[Found]:
    seen: list[int] = []
    for each in found:
        fingerprint = simhash(each.hit.memory.text[:_SIMHASH_CHARS])
        if not any(is_near(fingerprint, other) for other in seen):
            seen.append(fingerprint)
            yield each
