"""A handoff's text: one labelled line for each thing that the turns tell, most needed first."""

import re
from collections.abc import Sequence

from hmsync.lifecycle.handoffs.titles import request_in
from hmsync.lifecycle.handoffs.wording import gist, names_a_subject, sentences_of, shortened
from hmsync.model.exchanges import Turn

_GOAL_CHARS_MAX = 220
_REQUEST_CHARS_MAX = 140
_OUTCOME_CHARS_MAX = 240
_NEXT_CHARS_MAX = 260
_SUMMARY_CHARS_MAX = 900
_STEPS_MAX = 4
_REQUESTS_MAX = 2
_COMMITS_MAX = 3
_FILES_MAX = 6

_STEP = re.compile(
    r"^(?:next|tomorrow)[,:]|\b(?:next steps? (?:is|are|would)|still (?:needs?|has to)|todo:"
    r"|remains? to|left to do|not yet|blocked (?:on|by)"
    r"|(?:we|you)(?:['’]ll| will| still) need to)\b|下一步",
    re.IGNORECASE,
)
_STEP_LABEL = re.compile(r"^(?:next(?: steps?)?|todo)[,:] ", re.IGNORECASE)
_STEPS_HEADING = re.compile(
    r"^[#*\d. ]*(?:optional )?(?:next(?: steps?)?|to-?dos?|follow-?ups?|pending tasks"
    r"|(?:remaining|outstanding)(?: \w+)?|what['’]s (?:left|next))(?: \([^)\n]*\))?[*: ]*\n+"
    r"((?: *(?:[-*]|\d+\.) .+\n?)+)",
    re.IGNORECASE | re.MULTILINE,
)
# Claude Code's summaries have numbered sections, and this one tells where the work stands.
_CURRENT_WORK = re.compile(r"^[#*\d. ]*current work[*: ]*(.+)", re.I | re.M | re.S)
_CLOSING_QUESTION = re.compile(r"(?<=[.!。\n])[^.!?。\n]{1,300}[?？]\Z")
_DRAFT = re.compile(r"<analysis>.*?</analysis>|</?summary>", re.DOTALL)


def handoff_text(turns: Sequence[Turn], *, summary: str = "", account: str = "") -> str:
    """`summary` is the host's, once `condensed`. `account` is a model's, of all the turns.

    An account takes the place of the lines that are quoted. The facts are always the turns' own.
    """
    quoted = {"": shortened(account, _SUMMARY_CHARS_MAX)} if account else _quoted(turns, summary)
    lines = quoted | {"Tests": _tests(turns), "Commits": _commits(turns), "Files": _files(turns)}
    return "\n".join(f"{name}: {text}" if name else text for name, text in lines.items() if text)


def condensed(summary: str) -> str:
    """Where the work stood, from the pages that a host's model writes when it compacts."""
    summary = _DRAFT.sub("", summary)
    current, steps = _CURRENT_WORK.search(summary), _listed_steps(summary)
    state = gist(_STEPS_HEADING.sub("", current[1] if current else summary), 2 * _OUTCOME_CHARS_MAX)
    return f"{state} Pending: {shortened(_joined(steps), _NEXT_CHARS_MAX)}" if steps else state


def _quoted(turns: Sequence[Turn], summary: str) -> dict[str, str]:
    last = turns[-1]
    first = next((turn for turn in turns if names_a_subject(turn.prompt or turn.plan)), None)
    worked = next((turn for turn in reversed(turns) if turn.files and turn.reply), last)
    return {
        "Goal": _request(first, _GOAL_CHARS_MAX) if first else "",
        "Then": _other_work([turn for turn in turns[:-1] if turn is not first]),
        "When last compacted": summary,
        "Last change": "" if worked is last else _result(worked.reply),
        "Last request": "" if last is first else _request(last, _REQUEST_CHARS_MAX),
        "Outcome": _outcome(last),
        "Next": _next(turns),
    }


def _request(turn: Turn, limit: int) -> str:
    """Its first paragraph, if that stands alone. The rest is detail, or was typed later."""
    asked = turn.prompt or turn.plan
    opening = asked.partition("\n\n")[0].strip()
    stands_alone = turn.prompt and names_a_subject(opening, 3) and not opening.endswith(":")
    return gist(opening if stands_alone else asked, limit)


def _other_work(turns: Sequence[Turn]) -> str:
    """The requests that changed the most files, in their order."""
    changed = {request_in(turn): len(turn.files) for turn in turns if turn.files}
    largest = sorted(filter(None, changed), key=lambda request: -changed[request])[:_REQUESTS_MAX]
    return "; ".join(shortened(each.rstrip(".:"), 70) for each in changed if each in largest)


def _outcome(turn: Turn) -> str:
    if turn.reply and not turn.reply.endswith(":"):
        return _result(turn.reply)
    said = turn.reply or "".join(turn.remarks[-1:])
    doing = f" Its last words: {gist(said, _REQUEST_CHARS_MAX)}" if said else ""
    return f"The agent did not finish.{doing}"


def _result(reply: str) -> str:
    """Without the steps and the question that it ends with, which have a line of their own."""
    rest = _CLOSING_QUESTION.sub("", _STEPS_HEADING.sub("", reply))
    for step in filter(_STEP.search, sentences_of(rest)):
        rest = rest.replace(step, "")
    return gist(rest.strip() or reply, _OUTCOME_CHARS_MAX)


def _next(turns: Sequence[Turn]) -> str:
    """Steps that were named since files last changed, and a question that nobody has answered."""
    steps: list[str] = []
    for turn in reversed(turns[-3:]):
        steps = _steps(turn.reply) or ([] if turn.files else _steps(turn.prompt))
        if steps or turn.files:
            break
    ending = sentences_of(turns[-1].reply)[-3:]
    if ending and ending[-1].endswith(("?", "？")) and ending[-1] not in steps:
        # "Which do you prefer?" means little without the choices before it.
        choices = [] if names_a_subject(ending[-1]) else ending[:-1]
        asked = " / ".join([*(shortened(choice, 80) for choice in choices), ending[-1]])
        steps = [f"the agent asked “{asked}”", *steps]
    return shortened(_joined(steps), _NEXT_CHARS_MAX)


def _steps(text: str) -> list[str]:
    return _listed_steps(text) or [each for each in sentences_of(text) if _STEP.search(each)]


def _listed_steps(text: str) -> list[str]:
    listed = _STEPS_HEADING.search(text)
    return (
        [" ".join(sentences_of(line.strip())) for line in listed[1].splitlines()] if listed else []
    )


def _joined(steps: Sequence[str]) -> str:
    return "; ".join(_STEP_LABEL.sub("", step).rstrip(".:") for step in steps[:_STEPS_MAX])


def _tests(turns: Sequence[Turn]) -> str:
    tested = [number for number, turn in enumerate(turns) if turn.tests_passed is not None]
    if not tested:
        return "not run" if any(turn.files for turn in turns) else ""
    turn, since = turns[tested[-1]], turns[tested[-1] + 1 :]
    result = "passed" if turn.tests_passed else "failed"
    if not turn.tests_passed and (unfixed := [each for each in turn.failures if not each.fix]):
        command, error = shortened(unfixed[-1].command, 80), shortened(unfixed[-1].error, 140)
        result += f" (`{command}`: {error})"
    return result + ", but files have changed since" * any(later.files for later in since)


def _commits(turns: Sequence[Turn]) -> str:
    # An amended or rebased commit comes again under another hash.
    commits = list({c.subject or c.hash: c for turn in turns for c in turn.commits}.values())
    parts = [shortened(f"{each.hash} {each.subject}", 80) for each in commits[-_COMMITS_MAX:]]
    if len(commits) > _COMMITS_MAX:
        parts.insert(0, f"{len(commits) - _COMMITS_MAX} earlier")
    last = next((turn for turn in reversed(turns) if turn.files or turn.commits), None)
    if commits and last and not last.commits:
        parts.append("files have changed since")
    return "; ".join(parts)


def changed_files(turns: Sequence[Turn]) -> list[str]:
    """The most recently changed come first."""
    return list(dict.fromkeys(path for turn in reversed(turns) for path in turn.files))


def _files(turns: Sequence[Turn]) -> str:
    """Files of one folder share its name, as in `src/{cart.py, tax.py}`."""
    files = changed_files(turns)
    folders: dict[str, list[str]] = {}
    for path in files[:_FILES_MAX]:
        folder, slash, name = path.rpartition("/")
        folders.setdefault(folder + slash, []).append(name)
    groups = [
        f"{folder}{{{', '.join(names)}}}" if folder and names[1:] else folder + ", ".join(names)
        for folder, names in folders.items()
    ]
    more = len(files) - _FILES_MAX
    return ", ".join(groups) + f" and {more} more" * (more > 0)
