"""Finds the passage of a memory that bears on a question, and what to show of the memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse
from typing import NamedTuple

from hmsync.model.exchanges import Turn, turn_of
from hmsync.model.memory import Memory
from hmsync.recall.analysis import name_key
from hmsync.recall.prompts import is_routine

PASSAGE_CHARS = 450
_PIECE_CHARS = 200
_SHORT_TERM = 3  # A term this short must start a word, or it would be found inside many.
_REPEAT_DAMPING = 0.4
_LEADING = 0.1  # Of equal passages, the one that starts with a match is best.

_GIST_CHARS = 110
_PIECES_TRIMMED = 40  # More than an excerpt can show.
_DETAIL_SHARE = 0.4  # Of an exchange's excerpt, for a match that the start of its reply lacks.
_DETAIL_GAIN_MIN = 0.15  # The share of the question that such a match must add.
_SHOWN_TERM_WORTH = 0.25

# Rules, code fences, the marks of headings and emphasis, and box drawing.
_DECORATION = re.compile(r"^[-|:=+ ]{3,}$|^ *```\w*$|^#{2,} |\*\*(?=\S)|(?<=\S)\*\*|[─-╿]+", re.M)
# "Let me check the tests." only announces the next step.
_INTENTION = re.compile(r"(?:^|(?<=[.!] ))(?:Now l|L)et me .{0,200}?[.:](?=\s|$)")
_VERDICT = re.compile(r"(?:Yes|No)\b")
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。！？]|$)\s*", re.DOTALL)
_RUN = re.compile(rf".{{1,{_PIECE_CHARS}}}(?:\s|$)|.{{1,{_PIECE_CHARS}}}", re.DOTALL)


class Passage(NamedTuple):
    text: str
    terms: frozenset[str]  # Those of the question that it holds.
    is_opening: bool


def best_passage(text: str, rarities: Mapping[str, float], chars: int = PASSAGE_CHARS) -> Passage:
    """The run of whole lines or sentences, up to `chars`, that holds most of the question."""
    pieces = list(_pieces(text))
    start, end, terms = _best_run(pieces, rarities, chars)
    return Passage("".join(pieces[start:end]).strip(), terms, start == 0)


def terms_in(text: str, terms: Mapping[str, float]) -> frozenset[str]:
    return frozenset(_terms_held([text], terms)[0])


def of_text(text: str, rarities: Mapping[str, float], chars: int) -> str:
    """A short text whole and as written. Of a long one, its best passage."""
    if len(text) <= chars:
        return text
    pieces = list(_pieces(text))
    start, end, _ = _best_run(pieces, rarities, chars)
    return "… " * (start > 0) + _joined(pieces[start:end], is_cut=end < len(pieces))


def of_exchange(memory: Memory, rarities: Mapping[str, float], chars: int) -> str:
    """A line on what was asked, how the reply starts, and any better match in the rest.

    A question tends to match the old prompt, or the middle of the reply, while an agent gives its
    answer first. So the start of the reply is shown whether or not it matches.
    """
    turn = turn_of(memory)
    turn.remarks = [_INTENTION.sub("", remark) for remark in turn.remarks]
    # An agent that was interrupted has no reply, and its fullest remark stands in.
    said = turn.reply or turn.plan or max(turn.remarks, key=len, default="")
    answer = list(_pieces(said))
    answer[:_PIECES_TRIMMED] = _without_padding(answer[:_PIECES_TRIMMED], rarities)
    if not answer:
        return of_text(memory.text, rarities, chars)
    has_room = sum(map(len, answer)) + 2 * _GIST_CHARS <= chars
    gist = _gist(turn.prompt, rarities, (1 + has_room) * _GIST_CHARS)
    chars -= len(gist)
    end = _end(answer, 0, int((1 - _DETAIL_SHARE) * chars))
    rest = [*answer[end:], *_pieces("\n".join(_work(turn, said)))]
    room = chars - sum(map(len, answer[:end]))
    first, last = _detail(rest, [gist, *answer[:end]], rarities, room)
    if first == 0 and end < len(answer):  # None, or the reply's next lines.
        end, last = _end(answer, 0, chars), 0
    start = _joined(answer[:end], is_cut=end < len(answer))
    return f"{gist}{start}\n{_joined(rest[first:last])}".strip()


def _without_padding(pieces: list[str], rarities: Mapping[str, float]) -> Iterator[str]:
    """Leaves out "Perfect!", "Here's a summary:" and whatever else would fit any reply."""

    def is_padding(sentence: str) -> bool:
        if _INTENTION.match(sentence):
            return True
        may_answer = _VERDICT.match(sentence) or any(map(str.isdigit, sentence))
        is_prose = sentence[0].isupper() and not may_answer
        return is_prose and is_routine(sentence) and not terms_in(sentence, rarities)

    for piece in pieces:
        kept = "".join(filterfalse(is_padding, _SENTENCE.findall(piece))).strip()
        if kept:
            yield kept + ("\n" if piece.endswith("\n") else " ")


def _gist(prompt: str, rarities: Mapping[str, float], chars: int) -> str:
    pieces = list(_pieces(prompt))
    if is_routine("".join(pieces[:_PIECES_TRIMMED])):
        return ""
    start = _best_run(pieces, rarities, chars)[0]
    line = " ".join("".join(pieces[start : start + chars]).split())
    if len(line) > chars:
        line = line[:chars].rsplit(" ", 1)[0] + "…"
    return f"Asked: {'… ' * (start > 0)}{line}\nAnswer: "


def _detail(
    pieces: list[str], shown: list[str], rarities: Mapping[str, float], chars: int
) -> tuple[int, int]:
    """The run that adds most of the question to what is `shown`. Empty if it adds little."""
    seen = {term for held in _terms_held(shown, rarities) for term in held}
    worth = {t: rarity * (_SHOWN_TERM_WORTH if t in seen else 1) for t, rarity in rarities.items()}
    start, end, terms = _best_run(pieces, worth, chars)
    gain = sum(worth[term] for term in terms)
    return (start, end) if gain > _DETAIL_GAIN_MIN * sum(rarities.values()) else (0, 0)


def _work(turn: Turn, shown: str) -> Iterator[str]:
    """What else the agent said and did."""
    yield from (text for text in (turn.plan, *turn.remarks) if text != shown)
    yield from (f"Ran: {command}" for command in turn.commands)
    for failure in turn.failures:
        yield f"Failed: {failure.command}\nError: {failure.error}"
        if failure.fix:
            yield f"Then worked: {failure.fix}"
    yield from (f"Committed: {commit.hash} {commit.subject}" for commit in turn.commits)


def _joined(pieces: Iterable[str], *, is_cut: bool = False) -> str:
    return "".join(pieces).strip() + " …" * is_cut


def _best_run(
    pieces: list[str], worth: Mapping[str, float], chars: int
) -> tuple[int, int, frozenset[str]]:
    """Where the best run of up to `chars` starts and ends, and the terms that it holds."""
    held = _terms_held(pieces, worth)
    is_short = sum(map(len, pieces)) <= chars
    best, best_score = (0, 0, frozenset[str]()), -1.0
    for start in [0] if is_short else [n for n, terms in enumerate(held) if terms or n == 0]:
        end = _end(pieces, start, chars)
        counts = Counter(term for terms in held[start:end] for term in terms)
        score = sum(
            worth[term] * count * (1 + _REPEAT_DAMPING) / (count + _REPEAT_DAMPING)
            for term, count in counts.items()
        )
        score += _LEADING * sum(worth[term] for terms in held[start : start + 1] for term in terms)
        if score > best_score:
            best, best_score = (start, end, frozenset(counts)), score
    return best


def _pieces(text: str) -> Iterator[str]:
    """Lines without their decoration. A long one is cut at sentences, or failing that at words."""
    for line in _DECORATION.sub("", text).splitlines():
        line = " ".join(line.split())
        if len(line) > _PIECE_CHARS:
            for sentence in _SENTENCE.findall(line + "\n"):
                fits = len(sentence) <= 1.5 * _PIECE_CHARS
                yield from [sentence] if fits else _RUN.findall(sentence)
        elif line:
            yield line + "\n"


def _end(pieces: list[str], start: int, chars: int) -> int:
    """Where a run from `start` ends. It has at least one piece."""
    for end in range(start, len(pieces)):
        if (chars := chars - len(pieces[end])) < 0:
            return max(end, start + 1)
    return len(pieces)


def _terms_held(pieces: list[str], terms: Mapping[str, float]) -> list[list[str]]:
    """Looks for stems as plain strings, which is many times quicker than analysing the text."""
    stems = {term: term.removesuffix("i") if len(term) > _SHORT_TERM else term for term in terms}
    short = {t: re.compile(rf"(?<![a-z]){re.escape(t)}") for t in terms if len(t) <= _SHORT_TERM}
    held = []
    for piece in pieces:
        plain = piece.casefold()
        joined = plain.replace("_", "").replace("-", "") if piece.isascii() else name_key(piece)
        held.append(
            [
                term
                for term, stem in stems.items()
                if stem in joined and (term not in short or short[term].search(plain))
            ]
        )
    return held
