"""What the index holds for one memory. It is on the write path, so each word is analysed once."""

import re
import struct
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct

from hmsync.model.filters import OWNER, Scope
from hmsync.model.memory import title_of
from hmsync.model.state import State
from hmsync.recall import simhash
from hmsync.recall.analysis import (
    TERM_CHARS_MAX,
    chunk_words,
    split_unspaced,
    unspaced_terms,
    words,
)
from hmsync.recall.entities import mentions
from hmsync.recall.lexicon import FIRST_PERSON, ROLES, TIME_WORDS

ENTITY_MARK = "@"
NEVER = 2**63 - 1

# The fixed-size record that search reads in bulk, by `struct` codes that NumPy shares.
FACTS = {
    "at": "q",
    "created_at": "q",
    "valid_until": "q",
    "thread": "q",  # A hash of its conversation; 0 if it is not a turn in one.
    "speaker": "I",  # This and the next two are `name_code`s; 0 for none.
    "project": "I",
    "source": "I",
    "length": "I",
    "traits": "B",
}
_FACTS = struct.Struct("<" + "".join(FACTS.values()))
_VOTERS_MAX = 1_000  # From one run of text without spaces.
_LONG_TEXT_CHARS = 50_000
_TERM_START = re.compile("(?<![^ ])(?=[^ ])")
_NEVER_IN_A_WORD = re.compile(r'[,;{}\[\]<>="]')
_CHUNKS_KEPT = 80_000
_PUNCTUATION = '.,;:!?"*[]'
_PLAIN_KINDS = ("note", "exchange")


class Trait:
    """Bits of `traits`."""

    TURN = 1  # Said in a conversation, not written to stand alone.
    ASKS = 2
    ENDS_ASKING = 4
    FIRST_PERSON = 8
    TELLS_TIME = 16
    SUPERSEDED = 32
    FORGOTTEN = 64
    BOTH_SIDES = 128  # An exchange with no speaker: a prompt with its reply and work.


_TRAIT_OF_WORD = {
    **dict.fromkeys(FIRST_PERSON, Trait.FIRST_PERSON),
    **dict.fromkeys(TIME_WORDS, Trait.TELLS_TIME),
}


class Document(NamedTuple):
    terms: str
    text_hash: bytes
    simhash: int  # Signed, as SQLite holds it.
    facts: bytes


class _Chunk(Struct, gc=False):
    terms: str
    length: int
    traits: int
    votes: bytes


def document_of(state: State, space: int) -> Document:
    chunks = _chunks_of(" ".join(state.conflict or [state.text]))
    title = embedded_title(state.title, state.text)
    body = " ".join([chunk.terms for chunk in chunks] + _label_terms(state, title))
    if prefix := term_prefix(state.scope):
        body = _TERM_START.sub(prefix, body)
    embedded = f"{state.kind == 'exchange':d}{title or ''}\n{state.text}"
    fingerprint = simhash.majority(b"".join([chunk.votes for chunk in chunks]))
    return Document(
        body,
        blake2b(embedded.encode(), digest_size=16).digest(),
        fingerprint - (fingerprint >> 63 << 64),
        _facts(state, space, chunks),
    )


def embedded_title(title: str | None, text: str) -> str | None:
    """A title that only repeats the text's opening adds nothing."""
    return title if title and title != title_of(text) else None


def scope_code(scope: Scope) -> int:
    return 0 if scope == OWNER else _code(f"{scope.namespace}\n{scope.user}")


def term_prefix(scope: Scope) -> str:
    """Each end user has terms of their own, so a search reads no one else's postings."""
    return "" if scope == OWNER else f"!{scope_code(scope) % 2**40:010x}"


@lru_cache(maxsize=4_096)
def name_code(name: str | None) -> int:
    """Stands for a speaker, project or source: the first word of the last part of its name."""
    parts = words((name or "").rstrip("/").rpartition("/")[2])
    return _code(parts[0].plain) % 2**32 if parts and parts[0].plain not in ROLES else 0


@lru_cache(maxsize=4_096)
def _code(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _chunks_of(text: str) -> list[_Chunk]:
    if len(text) < _LONG_TEXT_CHARS:
        return list(map(_chunk, text.split()))
    # Minified code, and scripts without spaces, would be huge chunks that never recur.
    runs, rest = ("", text) if text.isascii() else split_unspaced(text)
    blocks = [_Chunk(" ".join(terms), n, 0, _votes(terms)) for terms, n in unspaced_terms(runs)]
    return [*blocks, *map(_chunk, _NEVER_IN_A_WORD.sub(" ", rest).split())]


def _votes(terms: list[str]) -> bytes:
    return simhash.votes(terms[:: 1 + len(terms) // _VOTERS_MAX])


def _facts(state: State, space: int, chunks: list[_Chunk]) -> bytes:
    is_turn = state.kind == "exchange" or (state.kind == "note" and state.speaker is not None)
    traits = (
        is_turn * Trait.TURN
        | ("?" in state.text or "？" in state.text) * Trait.ASKS
        | state.text.rstrip().endswith(("?", "？")) * Trait.ENDS_ASKING
        | (state.superseded_by is not None) * Trait.SUPERSEDED
        | (state.forgotten_at is not None) * Trait.FORGOTTEN
        | (state.kind == "exchange" and state.speaker is None) * Trait.BOTH_SIDES
    )
    length = 0
    for chunk in chunks:
        traits |= chunk.traits
        length += chunk.length
    thread = _code(f"{space}\n{state.project}\n{state.session}") if is_turn and state.session else 0
    return _FACTS.pack(
        state.at,
        state.created_at,
        NEVER if state.valid_until is None else state.valid_until,
        thread,
        name_code(state.speaker),
        name_code(state.project),
        name_code(state.source),
        length,
        traits,
    )


def _label_terms(state: State, title: str | None) -> list[str]:
    labels = [title or "", *state.tags]
    if state.kind not in _PLAIN_KINDS:
        labels.append(state.kind)
    terms = [_chunk(chunk).terms for label in labels for chunk in label.split()]
    return [*terms, _speaker_terms(state.speaker)]


@lru_cache(maxsize=256)
def _speaker_terms(speaker: str | None) -> str:
    names = words(speaker) if speaker and name_code(speaker) else []
    return " ".join(ENTITY_MARK + word.plain for word in names)


class _Chunks(dict[str, _Chunk]):
    """Most words recur, and a dict answers for those without running any Python."""

    def __missing__(self, chunk: str) -> _Chunk:
        bare = chunk.strip(_PUNCTUATION)
        found = _analyse(chunk) if bare == chunk else self[bare]
        if len(chunk) <= TERM_CHARS_MAX:
            if len(self) >= _CHUNKS_KEPT:
                self.clear()
            self[chunk] = found
        return found


_chunk = _Chunks().__getitem__


def _analyse(chunk: str) -> _Chunk:
    terms, length, traits = [], 0, 0
    for term, plain, role in chunk_words(chunk):
        terms.append(term)
        length += role in ("word", "pair")
        traits |= _TRAIT_OF_WORD.get(plain, 0)
    votes = _votes(terms)
    for entity in mentions(chunk):
        terms.append(ENTITY_MARK + entity.key)
    return _Chunk(" ".join(terms), length, traits, votes)
