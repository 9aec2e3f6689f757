"""Picks the sentences of a prompt or a reply that name the work, and shortens them."""

import re

from hmsync.model.sentences import prose_sentences
from hmsync.recall.lexicon import FILLER_WORDS, STOP_WORDS, VAGUE_WORDS

_SUBJECT_WORDS_MIN = 2
_READ_CHARS_MAX = 8_000

# Words of any coding session, which tell none from another.
_ROUTINE = """
    add added address all branch change changed changes check checks clean code codebase comment
    comments commit commits committed complete completed create current done draft everything
    feedback file files final fix fixed fixes following give got green here implement
    implementation implemented lint linter linting local look made main make merge now option pass
    passed passes passing plan pr prefer pull push pushed rebase request review run session
    successfully summary take tell test tests think thoughts update updated want work working
"""
_ORDINARY = STOP_WORDS | FILLER_WORDS | VAGUE_WORDS | set(_ROUTINE.split())
# A word; or two characters, in a script that is written without spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\W\d](?:[\w/.'’-]*\w)?")
_PASTED = ("❯", "➜", "⎿", "⏺", "%", "==", "--")  # how lines from a terminal begin
_LINK = re.compile(r"https?://\S+")
_MARKUP = re.compile(r"\*\*|(?<=\])\([^()\s]*\)|^/[\w:-]+(?: |$)", re.MULTILINE)
# A numbered heading is an item of a list. Any other only labels what follows.
_NUMBERED_HEADING = re.compile(r"^#+ +\d+\. ", re.MULTILINE)


def names_a_subject(text: str, words_min: int = _SUBJECT_WORDS_MIN) -> bool:
    """False for "push it", "yes please" or "All tests pass", which fit any session."""
    words = _WORD.findall(_LINK.sub("", text[:_READ_CHARS_MAX]).casefold())
    stems = {re.split("['’]", word)[0] for word in words}
    return len(stems - _ORDINARY) >= words_min


def sentences_of(text: str) -> list[str]:
    """The sentences of the prose, each on one line and without emphasis."""
    plain = _MARKUP.sub("", _NUMBERED_HEADING.sub("- ", text))
    lines = (" ".join(sentence.split()) for sentence in prose_sentences(plain))
    return [line for line in lines if not line.startswith(_PASTED)]


def gist(text: str, limit: int) -> str:
    """The first sentences that name a subject. If none does, the text's opening."""
    sentences = sentences_of(text[:_READ_CHARS_MAX])
    # One that ends in a colon introduces the next, and is worth its place only if it says much.
    telling = [s for s in sentences if names_a_subject(s, 4 if s.endswith(":") else 2)]
    chosen = ""
    for sentence in telling or [s for s in sentences if not s.endswith(":")] or sentences:
        if len(chosen) > limit / 2 and len(chosen) + len(sentence) > limit:
            break
        chosen += (" " if chosen[-1:] in ".!?:;,。！？" else "; ") + sentence
    return shortened(chosen.rstrip(":") or text, limit)


def shortened(text: str, limit: int) -> str:
    """One line, cut at a word."""
    line = " ".join(text[: 4 * limit].split())
    if len(line) <= limit:
        return line
    whole_words = line[: limit - 1].rpartition(" ")[0]
    return (whole_words if len(whole_words) > limit / 2 else line[: limit - 1]).rstrip(",;:") + "…"
