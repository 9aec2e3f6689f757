"""Picks the sentences of a prompt or a reply that name the work, and shortens them."""

import re
from collections.abc import Iterable

from hmsync.model.sentences import prose_sentences
from hmsync.recall.prompts import subject_terms

READ_CHARS_MAX = 8_000

# A word; or two characters, in a script that is written without spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|\w(?:[\w/.'’-]*\w)?")
_PASTED = ("❯", "➜", "⎿", "⏺", "%", "==", "--")  # how lines from a terminal begin
_LINK = re.compile(r"https?://\S+")
_MARKUP = re.compile(r"\*\*|^/[\w:-]+(?: |$)|[✅✓✔❌⚠🎉]\ufe0f?", re.MULTILINE)
_NAMED_LINK = re.compile(r"\[([^\[\]\n]+)\]\([^()\s]*\)")
# Long paths and line numbers crowd out the words around them.
_FOLDERS = re.compile(r"(?<![\w/:.~])/?(?:[\w.-]+/){2,}(?=[\w-]+\.\w)")
_LINE_NUMBERS = re.compile(r" \(lines? [\d, –-]+\)|(?<=\.[a-z]{2}):\d[\d:-]*\b")
_LOOSE_END = re.compile(r"(?: (?:an?|the|and|or|to|of|in|on|by|for|with|that|if|is))+$")
_CLAUSE_END = re.compile(r"[,;:] | [-–—] | \(| (?=(?:but|so|because|since|while|which) )")


def names_a_subject(text: str, words_min: int = 2) -> bool:
    """False for "push it", "yes please" or "All tests pass", which fit any session."""
    found: set[str] = set()
    for word in _WORD.findall(_LINK.sub("", text[:READ_CHARS_MAX])):
        # A file's name or a version tells, even if its parts do not.
        if "." in word or subject_terms(word):
            found.add(word.casefold())
        if len(found) >= words_min:
            return True
    return False


def sentences_of(text: str) -> list[str]:
    """The sentences of the prose, each on one line and without emphasis."""
    plain = _MARKUP.sub("", _NAMED_LINK.sub(r"\1", text[:READ_CHARS_MAX]))
    plain = _LINE_NUMBERS.sub("", _FOLDERS.sub("", plain))
    lines = (" ".join(sentence.split()) for sentence in prose_sentences(plain))
    return [line for line in lines if not line.startswith(_PASTED)]


def fitting(sentences: Iterable[str], limit: int) -> str:
    """As many whole sentences as fit. One is cut only if too little comes before it."""
    chosen = ""
    for sentence in sentences:
        if len(chosen) > limit / 5 and len(chosen) + len(sentence) >= limit:
            break
        chosen += (" " if chosen[-1:] in ".!?:。！？" else "; ") + sentence
    return shortened(chosen.strip(" :"), limit)


def main_clauses(sentence: str, limit: int) -> str:
    """Of a long sentence, as many whole clauses as fit, if those say enough."""
    if len(sentence) <= limit:
        return sentence
    for end in reversed([found.start() for found in _CLAUSE_END.finditer(sentence, 0, limit + 9)]):
        clauses = sentence[:end].rstrip(",")
        is_closed = clauses.count("`") % 2 == 0 and clauses.count("(") == clauses.count(")")
        if end <= limit and is_closed and names_a_subject(clauses, 3 if end > limit / 2 else 5):
            return clauses
    return shortened(sentence, limit)


def shortened(text: str, limit: int) -> str:
    """One line, cut at a word."""
    line = " ".join(text[: 4 * limit].split())
    if len(line) <= limit:
        return line
    whole_words = _LOOSE_END.sub("", line[: limit - 1].rpartition(" ")[0])
    return (whole_words if len(whole_words) > limit / 2 else line[: limit - 1]).rstrip(",;:") + "…"
