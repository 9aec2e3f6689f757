"""Names a stretch of work, in the words of whoever said most plainly what it was."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from hmsync.lifecycle.handoffs.replies import findings_of, intent_in, opening_of
from hmsync.lifecycle.handoffs.wording import main_clauses, names_a_subject, sentences_of
from hmsync.model.exchanges import Turn
from hmsync.recall.prompts import subject_terms

TITLE_CHARS_MAX = 80

_SENTENCES_TRIED = 4
_TURNS_TRIED = 10
_COURTESY = re.compile(
    r"^(?:(?:ok(?:ay)?|so|now|then|hey|hi|hm+|yes|yeah|great|also|and|but|please|just|maybe|first|completely"
    r"|let['’]?s|let us|(?:can|could|would|will) (?:you|we)|help (?:you|me)(?: to)?"
    r"|(?:i|we)(?:['’]d| would| do)? (?:like|want|need) (?:you )?to"
    r"|i think|we should|q(?:uestion)?(?=:))\b[\s,:.!-]*)+",
    re.IGNORECASE,
)
_SECOND_REQUEST = re.compile(r"(?:,| [-–—]) (?=let['’]?s |(?:can|could) (?:you|we) |please )", re.I)
# An order to change something begins with one of these, where a remark or a question does not.
_ORDER = re.compile(
    r"(?:add|adjust|allow|build|bump|cache|change|clean|configure|consolidate|convert|create|debug"
    r"|delete|deploy|design|disable|document|drop|enable|ensure|expose|extend|extract|fix|generate"
    r"|handle|hide|implement|improve|include|install|integrate|introduce|invert|log|make"
    r"|migrate|move|optimi[sz]e|port|prevent|reduce|refactor|release|remove|rename|replace|resolve"
    r"|restore|revert|rewrite|set|show|simplify|skip|speed|split|store|support|switch|track"
    r"|translate|unify|update|upgrade|use|validate|wrap|write) ",
    re.IGNORECASE,
)
# It points at something that a title cannot show.
_POINTS = re.compile(r"^\S+ (?:that|it|them)\b|\b(?:this|these|those|above|here)\b", re.IGNORECASE)
_REPORT = re.compile(
    r"(?:I(?:['’]ve| have)? )?(?:(?:also|now|successfully) )?"
    r"((?!Need|Expected)[A-Za-z][a-z]+ed (?!by ).+)"
)
_HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
_PLAN_LABEL = re.compile(r"^(?:implementation )?plan\s*[:–—-]\s*", re.IGNORECASE)
_COMMIT_TYPE = re.compile(r"^[a-z]+(?:\([^)]*\))?!?: ")


def title_for(turns: Sequence[Turn], branch: str | None) -> str:
    """What the opening request set out to do, else the name of the largest piece of work.

    A branch is named after its work, so a name that agrees with it comes before the others.
    """
    opening = next((turn for turn in turns if request_in(turn)), Turn())
    largest = sorted((turn for turn in turns if turn.files), key=lambda turn: -len(turn.files))
    files = dict.fromkeys(path.rpartition("/")[2] for turn in turns for path in turn.files)
    names = [
        *(_orders(opening) if opening.files or not largest else ()),
        *(heading for turn in turns for heading in _plan_heading(turn)),
        *_commit_subjects(turns, len(files) / 4),
        *_orders(opening, 3),
        *map(name_of, ([opening] if opening.files else []) + largest[:_TURNS_TRIED]),
    ]
    subject = subject_terms(re.sub(r"[-_/]", " ", branch or ""))
    candidates = chain(
        (name for name in names if len(subject & subject_terms(name)) >= 2),
        names,
        _commit_subjects(turns, 0),
        (order for turn in largest for order in _orders(turn)),
        (report for turn in largest for report in _reports(findings_of(turn.reply)[:1])),
        [request_in(opening)],
        (sentence for turn in turns for sentence in opening_of(turn.reply)),
        [f"Changes to {', '.join(files)}"] if files else [],
        (each for each in _requests(turns[0])[:1] if len(each.split()) > 3),
        [f"Work on {branch or 'the project'}"],
    )
    return as_title(next(filter(None, candidates)))


def name_of(turn: Turn) -> str:
    """The change that a turn was for. Empty unless the person or the agent put that plainly."""
    intents = (_bare(intent_in(each)) for each in sentences_of("".join(turn.remarks[:1])))
    intended = (each for each in intents if _ORDER.match(each) and _is_plain(each, 3))
    return next(chain(_orders(turn, 4), _reports(opening_of(turn.reply)), intended), "")


def request_in(turn: Turn) -> str:
    """What a turn asked for, in one sentence and without courtesies. Empty if it has no subject."""
    sentences = list(map(_bare, _requests(turn)))
    clear = (text for text in sentences if names_a_subject(text, 3))
    return next(chain(_orders(turn), clear, filter(names_a_subject, sentences)), "")


def is_asking(sentence: str) -> bool:
    return sentence.endswith(("?", "？")) or bool(_ORDER.match(_bare(sentence)))


def as_title(text: str) -> str:
    title = main_clauses(text.rstrip(".:!, "), TITLE_CHARS_MAX)
    first_word = title.partition(" ")[0]
    return title[0].upper() + title[1:] if first_word.isalpha() and first_word.islower() else title


def _plan_heading(turn: Turn) -> list[str]:
    headings = (_PLAN_LABEL.sub("", heading) for heading in _HEADING.findall(turn.plan)[:1])
    return [heading for heading in headings if names_a_subject(heading, 1)]


def _orders(turn: Turn, words_min: int = 2) -> Iterator[str]:
    """A plan's heading, and the person's sentences that say what to change."""
    yield from _plan_heading(turn)
    for number, sentence in enumerate(_requests(turn)):
        for clause in _SECOND_REQUEST.split(sentence):
            # Further down, a bare order is as likely a line that was pasted.
            is_asked = number == 0 or _COURTESY.match(clause)
            if is_asked and _ORDER.match(order := _bare(clause)) and _is_plain(order, words_min):
                yield order


def _reports(sentences: Sequence[str]) -> Iterator[str]:
    """The agent's "Added ..." and the like."""
    return (found[1] for found in map(_REPORT.match, sentences) if found and _is_plain(found[1], 3))


def _requests(turn: Turn) -> list[str]:
    return sentences_of(turn.prompt or turn.plan)[:_SENTENCES_TRIED]


def _commit_subjects(turns: Sequence[Turn], files_min: float) -> list[str]:
    """Of the commits that followed changes to that many files, the largest first."""
    sizes: dict[str, int] = {}
    changed: set[str] = set()
    for turn in turns:
        changed.update(turn.files)
        for commit in [each for each in turn.commits if not each.subject.startswith("Merge ")][:1]:
            sizes[_COMMIT_TYPE.sub("", commit.subject)], changed = len(changed), set()
    large = (
        subject
        for subject, size in sizes.items()
        if size >= files_min and names_a_subject(subject, 3)
    )
    return sorted(large, key=lambda subject: -sizes[subject])


def _is_plain(text: str, words_min: int) -> bool:
    return names_a_subject(text, words_min) and not _POINTS.search(text[:TITLE_CHARS_MAX])


def _bare(request: str) -> str:
    courtesy = _COURTESY.match(request)
    bare = request[courtesy.end() if courtesy else 0 :]
    is_polite_order = courtesy and re.search(r"\b(?:you|we|please)\b", courtesy[0], re.IGNORECASE)
    return bare.rstrip("? ") if is_polite_order else bare
