"""Text as a list of words, each with its role and the form in which it is compared."""

import re
import unicodedata
from functools import lru_cache

from msgspec import Struct

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.amounts import AMOUNT, SPACED_AMOUNT, SPELLED, read_amount

_PHRASE_NAMES = list(lexicon.PHRASES)
_PHRASE = re.compile(
    r"(?<![\w'])(?:" + "|".join(f"({p})" for p in lexicon.PHRASES.values()) + r")(?![\w'-])",
    re.IGNORECASE,
)
_HAS_PHRASE = re.compile(r"(?<![\w'])(?:" + "|".join(lexicon.PHRASES.values()) + ")")
# A run without spaces, except within code or between a number and its unit or month.
_CHUNK = re.compile(rf"\n|[^\s`]*`[^`\n]+`\S*|{SPACED_AMOUNT}\S*|\S+")
_NEEDS_CARE = re.compile(r"[\d`\n]")
_ARROW = re.compile(r"(?<!from )(?<!\S)(v?\d\S*) (?:->|→|=>) (?=v?\d)")
_SENTENCE_ENDS = (".", "!", "?", "\n")
_CONTRACTION = re.compile(r"(?<=\w)(n't|'ve|'re|'ll|'m|'d|'s)\b", re.IGNORECASE)
_EXPANDED = {"n't": " not", "'ve": "", "'re": " are", "'ll": " will", "'m": " am", "'d": " would"}
_IDEOGRAPH = r"[\u3040-\u30ff\u3400-\u9fff]"
_LETTER = rf"(?:(?!{_IDEOGRAPH})\w)"
_TOKEN = re.compile(
    rf"`([^`\n]+)`|({AMOUNT})|('s\b|{_IDEOGRAPH}"
    rf"|[~./@#-]{{0,3}}{_LETTER}+(?:[./:@+-]{{1,3}}{_LETTER}+)*(?:\(\)|\+\+|[/#])?|[^\s\"'*`]|\n)",
    re.IGNORECASE,
)
_CODE = re.compile(r"[\d_./:@#+(]|^-|.[A-Z]")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|(?<![su])s)$")


class Word(Struct, frozen=True, gc=False):
    """`role` is one of the lexicon's, or "word", "light", "name" or "amount"."""

    text: str
    stem: str
    role: str
    # An amount's dimension or a name's family, if it has one.
    sort: str = ""
    says_something: bool = True


def stem(word: str) -> str:
    word = lexicon.SYNONYMS.get(word, word)
    if word.endswith(("ies", "ied")) and len(word) > 4:
        return word[:-3] + "y"
    word = "use" if word in ("used", "using") else _SUFFIX.sub("", word)
    word = "go" if word in ("goe", "going") else word
    if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]):
        return word[:-1]
    return word


_LIGHT = frozenset(map(stem, lexicon.LIGHT))
SCOPES = frozenset(map(stem, lexicon.SCOPES))


def read_words(text: str) -> list[Word]:
    """The words and punctuation of `text`."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("’", "'")
    if ">" in text or "→" in text:
        text = _ARROW.sub(r"changed from \1 to ", text)
    lowered = text.lower()
    if _HAS_PHRASE.search(lowered):
        text = _PHRASE.sub(lambda match: _PHRASE_NAMES[(match.lastindex or 1) - 1], text)
    words: list[Word] = []
    simple = not _NEEDS_CARE.search(text) and SPELLED.keys().isdisjoint(lowered.split())
    for chunk in text.split() if simple else _CHUNK.findall(text):
        words += _chunk_words(chunk, not words or words[-1].text in _SENTENCE_ENDS)
    return words


@lru_cache(maxsize=65_536)
def _chunk_words(chunk: str, opening: bool) -> tuple[Word, ...]:
    """Chunks recur far more than texts do, so this is where reading is remembered."""
    chunk = _CONTRACTION.sub(lambda match: _EXPANDED.get(match[0].lower(), " 's"), chunk)
    words = []
    for code, amount, token in _TOKEN.findall(chunk.replace("==", " ")):
        if code:
            words.append(Word(code, code, "name"))
        elif amount:
            sort, canonical = read_amount(amount.lower())
            words.append(Word(amount.lower(), canonical, "amount", sort))
        else:
            words.append(_word(token, opening))
        opening = words[-1].text in _SENTENCE_ENDS
    return tuple(words)


def _word(token: str, opening: bool) -> Word:
    text = token.lower().removeprefix("re-")
    if opening and text == "set":
        return Word(text, text, "change", says_something=False)
    acronym = token.isupper() and text in ("us", "it", "a", "am") and not opening
    if text in lexicon.ROLES and not acronym:
        return Word(text, text, lexicon.ROLES[text], says_something=False)
    if text in lexicon.FAMILIES:
        return Word(text, stem(text), "name", lexicon.FAMILIES[text])
    if _CODE.search(token):
        # Case tells paths and identifiers apart, but PostgreSQL is postgresql.
        return Word(text, stem(text) if text.isalpha() else token, "name")
    if token[0].isupper() and not opening:
        return Word(text, stem(text), "name")
    if stem(text) in _LIGHT:
        return Word(text, stem(text), "light", says_something=False)
    return Word(text, stem(text), "word")
