"""Text as a list of words, each with its role and the form in which it is compared."""

import re
import unicodedata
from functools import lru_cache

from msgspec import Struct

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.amounts import AMOUNT, read_amount

_PHRASE_NAMES = list(lexicon.PHRASES)
_PHRASE = re.compile(
    r"(?<![\w'])(?:" + "|".join(f"({p})" for p in lexicon.PHRASES.values()) + r")(?![\w'-])",
    re.IGNORECASE,
)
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

    @property
    def says_something(self) -> bool:
        return self.role in ("word", "name", "amount")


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


def read_words(text: str) -> list[Word]:
    """The words and punctuation of `text`, without those that never matter."""
    text = unicodedata.normalize("NFC", text).replace("’", "'").replace("==", " ")
    text = _PHRASE.sub(lambda match: _PHRASE_NAMES[(match.lastindex or 1) - 1], text)
    text = _CONTRACTION.sub(lambda match: _EXPANDED.get(match[0].lower(), " 's"), text)
    words, opening = [], True
    for code, amount, token in _TOKEN.findall(text):
        if code:
            word = Word(code, code.lower(), "name")
        else:
            word = _amount(amount) if amount else _word(token, opening)
        words.append(word)
        opening = word.text in (".", "!", "?", "\n")
    return words


@lru_cache(maxsize=4096)
def _amount(token: str) -> Word:
    sort, canonical = read_amount(token.lower())
    return Word(token.lower(), canonical, "amount", sort)


@lru_cache(maxsize=65_536)
def _word(token: str, opening: bool) -> Word:
    text = token.lower()
    acronym = token.isupper() and text in ("us", "it", "a", "am") and not opening
    if text in lexicon.ROLES and not acronym:
        return Word(text, text, lexicon.ROLES[text])
    if text in lexicon.FAMILIES:
        return Word(text, stem(text), "name", lexicon.FAMILIES[text])
    if _CODE.search(token):
        return Word(text, stem(text) if text.isalpha() else text, "name")
    if token[0].isupper() and not opening:
        return Word(text, stem(text), "name")
    return Word(text, stem(text), "light" if stem(text) in _LIGHT else "word")
