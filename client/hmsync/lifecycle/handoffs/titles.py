"""Names a stretch of work after the first thing in it that has a subject."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from hmsync.lifecycle.handoffs.wording import names_a_subject, sentences_of, shortened
from hmsync.model.exchanges import Turn

TITLE_CHARS_MAX = 80

_SENTENCES_TRIED = 4
_COURTESY = re.compile(
    r"^(?:(?:ok(?:ay)?|so|now|hey|hi|hm+|yes|yeah|great|also|and|but|please|just|let['’]?s|let us"
    r"|(?:can|could|would|will) (?:you|we)"
    r"|(?:i|we)(?:['’]d| would| do)? (?:like|want|need) (?:you )?to"
    r"|i think|we should|q(?:uestion)?(?=:))\b[\s,:.!-]*)+",
    re.IGNORECASE,
)
# A request that sets the scene, asks only for a look, or points at something that came with it.
_UNCLEAR = re.compile(
    r"^(?:i|we|you|the|there|when|if|yes|no|right now|look\w*|take a|have a"
    r"|understand|tell|check)\b|\b(?:this|that|these|those|it)\b",
    re.IGNORECASE,
)
_REPORT = re.compile(r"(?:I(?:['’]ve| have)? )?((?!Need|Expected)[A-Za-z][a-z]+ed .+)")
_CLAUSE_END = re.compile(r"[,;] | [-–—] | \(")
_HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
_PLAN_LABEL = re.compile(r"^(?:implementation )?plan\s*[:–—-]\s*", re.IGNORECASE)
_COMMIT_TYPE = re.compile(r"^[a-z]+(?:\([^)]*\))?!?: ")
# Long paths crowd out the words around them.
_FOLDERS = re.compile(r"(?<![\w/:.])/?(?:[\w.-]+/){2,}(?=[\w-]+\.\w)")


def title_for(turns: Sequence[Turn], branch: str | None) -> str:
    """The opening request if it says what to do in a few words, else the best that the turns offer.

    A plan's heading or a commit's subject was written to be a title, so those come next.
    """
    request = next(filter(None, map(request_in, turns)), "")
    is_clear = bool(request) and not _UNCLEAR.search(request[:TITLE_CHARS_MAX])
    is_clear &= not request.endswith(("?", "？", ":"))
    replies = (text for turn in turns for text in sentences_of(turn.reply)[:_SENTENCES_TRIED])
    files = dict.fromkeys(path.rpartition("/")[2] for turn in turns for path in turn.files)
    candidates = chain(
        [request] if is_clear and len(request) <= TITLE_CHARS_MAX else [],
        filter(names_a_subject, _headings(turns)),
        [] if is_clear else _reported_changes(turns),
        [request] if request else [],
        [f"Changes to {', '.join(files)}"] if files else [],
        filter(names_a_subject, replies),
    )
    return _as_title(_main_clause(next(candidates, f"Work on {branch or 'the project'}")))


def request_in(turn: Turn) -> str:
    """What a turn asked for, in one sentence and without courtesies. Empty if it has no subject."""
    if heading := _HEADING.search(turn.plan):
        return _PLAN_LABEL.sub("", heading[1])
    sentences = [
        _tidied(text) for text in sentences_of(turn.prompt or turn.plan)[:_SENTENCES_TRIED]
    ]
    clear = (text for text in sentences if names_a_subject(text, 3))
    return next(chain(clear, filter(names_a_subject, sentences)), "")


def _reported_changes(turns: Sequence[Turn]) -> Iterator[str]:
    """The agent's own "Added ..." and the like, from the turns that changed the most files."""
    for turn in sorted((turn for turn in turns if turn.files), key=lambda turn: -len(turn.files)):
        for sentence in sentences_of(turn.reply)[: 2 * _SENTENCES_TRIED]:
            if (report := _REPORT.match(sentence)) and names_a_subject(report[1], 3):
                yield _FOLDERS.sub("", report[1])


def _main_clause(text: str) -> str:
    """Of a long sentence, as many whole clauses as fit, if those say enough."""
    ends = (found.start() for found in _CLAUSE_END.finditer(text, 0, TITLE_CHARS_MAX))
    clauses = text[: max(ends, default=0)]
    is_enough = names_a_subject(clauses, 4) and clauses.count("`") % 2 == 0
    is_enough &= clauses.count("(") == clauses.count(")")
    return clauses if is_enough and len(text) > TITLE_CHARS_MAX else text


def _headings(turns: Sequence[Turn]) -> Iterator[str]:
    for turn in turns:
        if _HEADING.search(turn.plan):
            yield request_in(turn)
        yield from (_COMMIT_TYPE.sub("", commit.subject) for commit in turn.commits)


def _tidied(request: str) -> str:
    courtesy = _COURTESY.match(request)
    bare = request[courtesy.end() if courtesy else 0 :]
    is_polite_order = courtesy and re.search(r"\b(?:you|we|please)\b", courtesy[0], re.IGNORECASE)
    return _FOLDERS.sub("", bare.rstrip("? ") if is_polite_order else bare)


def _as_title(text: str) -> str:
    title = shortened(text.rstrip(".:, "), TITLE_CHARS_MAX)
    first_word = title.partition(" ")[0]
    return title[0].upper() + title[1:] if first_word.isalpha() and first_word.islower() else title
