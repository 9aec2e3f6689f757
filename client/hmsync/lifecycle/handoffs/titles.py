"""Names a stretch of work after the first thing in it that has a subject."""

import re
from collections.abc import Iterator, Sequence

from hmsync.lifecycle.handoffs.wording import names_a_subject, sentences_of, shortened
from hmsync.model.exchanges import Turn

TITLE_CHARS_MAX = 80

_SENTENCES_TRIED = 4
_COURTESY = re.compile(
    r"^(?:(?:ok(?:ay)?|so|now|hey|hi|hm+|yes|yeah|great|also|and|but|please|just|let['’]?s|let us"
    r"|(?:can|could|would|will) (?:you|we)"
    r"|(?:i|we)(?:['’]d| would| do)? (?:like|want|need) (?:you )?to"
    r"|i think|we should|help me)\b[\s,:.!-]*)+",
    re.IGNORECASE,
)
_PLAN_LABEL = re.compile(r"^(?:implementation )?plan\s*[:–—-]\s*", re.IGNORECASE)
_COMMIT_TYPE = re.compile(r"^[a-z]+(?:\([^)]*\))?!?: ")
# Long paths crowd out the words around them.
_FOLDERS = re.compile(r"(?<![\w/:.])/?(?:[\w.-]+/){2,}(?=[\w-]+\.\w)")


def title_for(turns: Sequence[Turn], branch: str | None) -> str:
    """A short request or a plan's heading; else a commit's subject, or a long request's start."""
    for turn in turns:
        named = [text for text in _candidates(turn) if names_a_subject(text)]
        if whole := next((text for text in named if len(text) <= TITLE_CHARS_MAX), None):
            return _as_title(whole)
        if named:
            return _as_title(next(_commit_subjects(turns), named[0]))
    said = (sentence for turn in turns for sentence in sentences_of(turn.reply)[:_SENTENCES_TRIED])
    files = ", ".join(path.rpartition("/")[2] for turn in turns for path in turn.files[:3])
    return _as_title(
        (files and f"Changes to {files}")
        or next(filter(names_a_subject, said), "")
        or f"Work on {branch or 'the project'}"
    )


def _candidates(turn: Turn) -> Iterator[str]:
    if heading := re.search(r"^#+ +(.+)", turn.plan, re.MULTILINE):
        yield _PLAN_LABEL.sub("", heading[1])
    requests = (_tidied(text) for text in sentences_of(turn.prompt or turn.plan)[:_SENTENCES_TRIED])
    if request := next(filter(names_a_subject, requests), None):
        yield request
    yield from _commit_subjects([turn])


def _commit_subjects(turns: Sequence[Turn]) -> Iterator[str]:
    subjects = (_COMMIT_TYPE.sub("", commit.subject) for turn in turns for commit in turn.commits)
    return filter(names_a_subject, subjects)


def _tidied(request: str) -> str:
    bare = _COURTESY.sub("", request)
    return _FOLDERS.sub("", bare if bare == request else bare.rstrip("? "))


def _as_title(text: str) -> str:
    title = shortened(text.rstrip(".:, "), TITLE_CHARS_MAX)
    first_word = title.partition(" ")[0]
    return title[0].upper() + title[1:] if first_word.isalpha() and first_word.islower() else title
