"""Turns prose and code, in any script, into index terms.

`parseInvoiceHeader`, `src/a.py` and `pre-commit` give their parts and also the parts joined, so
either finds them. Scripts written without spaces give overlapping pairs of characters.

Stored indexes hold these terms, so a change here needs a migration that rebuilds the view.
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from hmsync.recall.lexicon import BASE_FORMS, STOP_WORDS

TERM_CHARS_MAX = 64
_PARTS_JOINED_MAX = 32  # More than this is base64, not a name.

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul (whose particles stick to the word).
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
)
# `\w` leaves out the vowel signs of Indic scripts.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_EMOJI = r"[\u2600-\u27bf\U0001f300-\U0001faff]"
_JOINT = r"(?:[-./\\@']|::?|_+)"
_SEGMENT_BREAK = re.compile(r"[/\\@:]+")
_PART_BREAK = re.compile(r"[-./\\@:_]+")
_CASE_BREAK = re.compile(
    r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
    r"|(?<=[A-Za-z]{2})(?=[0-9]+$)|(?<=[0-9])(?=[A-Za-z]{2,}$)"
)
# Accents that people leave out when they type: Latin, Greek, Cyrillic, Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PAIR = re.compile("(?=([^ ]{2}))")
_ALONE = re.compile(" [^ ](?= )")
_BLOCK_CHARS = 16_384
_stemmers = threading.local()  # A stemmer is not safe to share, and a lock is not safe to fork.


class Word(NamedTuple):
    term: str  # As the index holds it.
    plain: str  # Lower case without accents, not stemmed.
    role: str  # "word", "stop", "joined" (a compound in one piece), "pair" or "character"


def words(text: str) -> list[Word]:
    return [word for chunk in text.split() for word in chunk_words(chunk)]


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return [word.term for word in words(text) if word.role in ("word", "pair")]


def chunk_words(chunk: str) -> tuple[Word, ...]:
    """The words in a run of text without spaces."""
    if len(chunk) > TERM_CHARS_MAX:
        return tuple(_analyse(chunk))
    if chunk.isascii() and chunk.isalpha() and chunk[1:].islower():  # Most words.
        return (_word(chunk),)
    return _remembered(chunk)


def split_unspaced(text: str) -> tuple[str, str]:
    """Two texts: the runs of scripts without spaces, and all the rest."""
    text = _without_accents(text)
    return re.sub(f"[^{_UNSPACED}]+", " ", text), re.sub(f"[{_UNSPACED}]+", " ", text)


def unspaced_terms(runs: str) -> Iterator[tuple[list[str], int]]:
    """The terms that `words` finds in `runs`, far more quickly and a block at a time.

    With each block comes how many of its terms are pairs, or characters that stand alone.
    """
    runs = f" {runs} "
    for start in range(1, len(runs) - 1, _BLOCK_CHARS):
        end = min(start + _BLOCK_CHARS, len(runs) - 1)
        pairs = _PAIR.findall(runs, start, end + 1)
        alone = _ALONE.findall(runs, start - 1, end + 1)
        yield [*pairs, *runs[start:end].replace(" ", "")], len(pairs) + len(alone)


def tokens(chunk: str) -> Iterator[re.Match[str]]:
    """Words and compounds as they were written."""
    if chunk.isascii():
        return _token_pattern(wide=False).finditer(chunk)
    return _token_pattern(wide=True).finditer(_without_accents(chunk))


def name_key(name: str) -> str:
    """One spelling for every way of writing a name: `Max_Tasks` and `maxTasks` are equal."""
    found = "".join(token[0] for token in tokens(name))
    return _PART_BREAK.sub("", found).casefold().removesuffix("'s").replace("'", "")


@cache
def _token_pattern(*, wide: bool) -> re.Pattern[str]:
    """Classes as large as the wide ones take tens of milliseconds to compile."""
    letter, emoji = (_LETTER, f"|{_EMOJI}") if wide else ("[A-Za-z0-9]", "")
    return re.compile(
        (rf"(?P<unspaced>[{_UNSPACED}]+)|" if wide else "")
        + rf"(?P<symbol>[A-Za-z]\+\+|[A-Za-z]#(?!\w){emoji})"
        + rf"|(?P<compound>{letter}++(?:{_JOINT}{letter}++)*)"
    )


@lru_cache(maxsize=10_000)
def _remembered(chunk: str) -> tuple[Word, ...]:
    return tuple(_analyse(chunk))


def _analyse(chunk: str) -> Iterator[Word]:
    for token in tokens(chunk):
        if token.lastgroup == "unspaced":
            yield from _unspaced(token[0])
        elif token.lastgroup == "symbol":
            yield Word(token[0].lower(), token[0].lower(), "word")
        else:
            yield from _compound(token[0])


def _unspaced(run: str) -> Iterator[Word]:
    for first, second in pairwise(run):
        yield Word(first + second, first + second, "pair")
    for character in run:
        yield Word(character, character, "character" if len(run) > 1 else "word")


def _compound(token: str) -> Iterator[Word]:
    pieces = _PART_BREAK.split(token)
    parts = [part for piece in pieces for part in _CASE_BREAK.split(piece)]
    yield from (_word(part[: 2 * TERM_CHARS_MAX]) for part in parts)
    if 1 < len(parts) <= _PARTS_JOINED_MAX:
        wholes = dict.fromkeys([*pieces, *_SEGMENT_BREAK.split(token), token])
        for whole in sorted(wholes.keys() - parts):
            yield _word(_PART_BREAK.sub("", whole)[: 2 * TERM_CHARS_MAX])._replace(role="joined")


@lru_cache(maxsize=20_000)
def _word(written: str) -> Word:
    plain = written.casefold().removesuffix("'s").replace("'", "")[:TERM_CHARS_MAX]
    # "US" and "IT" are names, and "we'll" is not "well".
    acronym = len(written) == 2 and written.isupper()
    contraction = "'" in written and written.casefold().partition("'")[0] in STOP_WORDS
    if contraction or (plain in STOP_WORDS and not acronym):
        return Word(plain, plain, "stop")
    return Word(_stem(plain), plain, "word")


def _stem(plain: str) -> str:
    language = "russian" if "а" <= plain[0] <= "я" else "english"
    if language not in vars(_stemmers):
        import Stemmer

        setattr(_stemmers, language, Stemmer.Stemmer(language, 0))
    return str(getattr(_stemmers, language).stemWord(BASE_FORMS.get(plain, plain)))


def _without_accents(text: str) -> str:
    apart = unicodedata.normalize("NFKD", text.replace("’", "'"))
    return unicodedata.normalize("NFC", _ACCENTS.sub("", apart))
