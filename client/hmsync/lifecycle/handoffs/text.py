"""A handoff's text: one labelled line for each thing that the turns tell, most needed first."""

import re
from collections.abc import Sequence

from hmsync.lifecycle.handoffs.replies import (
    before_lists,
    caveat_in,
    intent_in,
    question_in,
    result_in,
    steps_in,
)
from hmsync.lifecycle.handoffs.titles import as_title, is_asking, name_of, request_in
from hmsync.lifecycle.handoffs.wording import fitting, names_a_subject, sentences_of, shortened
from hmsync.model.exchanges import Turn
from hmsync.transcripts.commands import suite_runs

_GOAL_CHARS_MAX = 220
_REQUEST_CHARS_MAX = 160
_OUTCOME_CHARS_MAX = 240
_NEXT_CHARS_MAX = 260
_SUMMARY_CHARS_MAX = 900
_COMMAND_CHARS_MAX = 80
_STEPS_MAX = 4
_OTHER_WORK_MAX = 2
_COMMITS_MAX = 3
_FILES_MAX = 6

# Claude Code's summaries have numbered sections, and this one tells where the work stands.
_CURRENT_WORK = re.compile(r"^[#*\d. ]*current work[*: ]*(.+)", re.I | re.M | re.S)
# The notes that the model made before it are no part of a summary.
_DRAFT = re.compile(r"<analysis>.*?</analysis>|</?summary>", re.DOTALL)


def handoff_text(
    turns: Sequence[Turn], title: str = "", *, summary: str = "", account: str = ""
) -> str:
    """`summary` is the host's, once `condensed`. `account` is a model's, of all the turns.

    An account takes the place of the lines that are quoted. The facts are always the turns' own.
    """
    quoted = (
        {"": shortened(account, _SUMMARY_CHARS_MAX)} if account else _quoted(turns, title, summary)
    )
    lines = quoted | {"Tests": _tests(turns), "Commits": _commits(turns), "Files": _files(turns)}
    return "\n".join(f"{name}: {text}" if name else text for name, text in lines.items() if text)


def condensed(summary: str) -> str:
    """Where the work stood, from the pages that a host's model writes when it compacts."""
    summary = _DRAFT.sub("", summary)
    current, steps = _CURRENT_WORK.search(summary), _joined(steps_in(summary))
    state = result_in(current[1] if current else summary, 2 * _OUTCOME_CHARS_MAX)
    state = state or fitting(sentences_of(summary), _OUTCOME_CHARS_MAX)
    return f"{state} Pending: {steps}".lstrip() if steps else state


def _quoted(turns: Sequence[Turn], title: str, summary: str) -> dict[str, str]:
    last = turns[-1]
    first = next((turn for turn in turns if request_in(turn)), turns[0])
    results = ((each, _result(each)) for each in reversed(turns) if each.files)
    worked, change = next((pair for pair in results if pair[1]), (last, ""))
    is_choice = last.prompt.rstrip(".)").isdigit()  # from a menu that the reader has not seen
    return {
        "Goal": _request(first, _GOAL_CHARS_MAX),
        "Also": _other_work([turn for turn in turns if turn not in (first, worked, last)], title),
        "When last compacted": summary,
        "Last change": "" if worked is last else change,
        "Last request": "" if last is first or is_choice else _request(last, _REQUEST_CHARS_MAX),
        "Outcome": _outcome(last),
        "Next": _next(turns),
    }


def _request(turn: Turn, limit: int) -> str:
    """Its opening. If that only sets the scene, its first sentence and the one that asks."""
    sentences = sentences_of(turn.prompt) if turn.prompt else [request_in(turn)]
    # After a first paragraph that asks for something, the rest is detail or was typed later.
    first = sentences_of(turn.prompt.partition("\n\n")[0])
    if any(map(is_asking, first)) and names_a_subject(" ".join(first)) and first[-1][-1] != ":":
        sentences = first
    opening, asking = fitting(sentences, limit), next(filter(is_asking, sentences), "")
    if asking[:40] not in opening:
        opening = " ".join(shortened(each, limit * 2 // 3) for each in (sentences[0], asking))
    return opening or shortened(turn.prompt, limit)


def _other_work(turns: Sequence[Turn], title: str) -> str:
    """The pieces that changed the most files, in their order. One that would be cut is left out."""
    sizes = {as_title(name): len(t.files) for t in turns if t.files and (name := name_of(t))}
    whole = (name for name in sizes if name != title and not name.endswith("…"))
    largest = sorted(whole, key=lambda name: -sizes[name])[:_OTHER_WORK_MAX]
    return "; ".join(name for name in sizes if name in largest)


def _result(turn: Turn) -> str:
    return result_in(turn.reply, _OUTCOME_CHARS_MAX)


def _outcome(turn: Turn) -> str:
    ending = "".join(sentences_of(turn.reply or "".join(turn.remarks[-1:]))[-1:])
    intent = shortened(intent_in(ending), _REQUEST_CHARS_MAX)
    if not turn.reply or (intent and not question_in(turn.reply)):
        stopped = f"The agent was about to {intent}." if intent else "The agent did not finish."
        return fitting(filter(None, [_result(turn), stopped]), 2 * _OUTCOME_CHARS_MAX)
    opening = sentences_of(before_lists(turn.reply))
    plain = (each for each in opening[:2] if not each.endswith((":", "?")))
    said = _result(turn) or fitting(plain, _OUTCOME_CHARS_MAX)
    return said or ("" if turn.prompt else shortened(turn.reply, _OUTCOME_CHARS_MAX))


def _next(turns: Sequence[Turn]) -> str:
    """Steps that were named since files last changed, and a question that nobody has answered."""
    steps: list[str] = []
    for turn in reversed(turns[-3:]):
        steps = steps_in(turn.reply) or ([] if turn.files else steps_in(turn.prompt))
        if steps or turn.files:
            break
    question = question_in(turns[-1].reply)
    asked = [f"the agent asked “{question}”"] if question and question not in steps else []
    return _joined(asked + steps)


def _joined(steps: Sequence[str]) -> str:
    return fitting(steps[:_STEPS_MAX], _NEXT_CHARS_MAX)


def _tests(turns: Sequence[Turn]) -> str:
    """The last run may have been of other tests than those that failed, so both are named."""
    tested = [number for number, turn in enumerate(turns) if turn.tests_passed is not None]
    if not tested:
        return "not run" if any(turn.files for turn in turns) else ""
    turn, since = turns[tested[-1]], turns[tested[-1] + 1 :]
    failures = [each for each in turn.failures if suite_runs(each.command) and not each.fix]
    result = "passed" if turn.tests_passed else "failed"
    if turn.tests_passed and (command := "\n".join(turn.commands)) and suite_runs(command):
        result += f" ({_last_run(command)})"
    elif failures and not turn.tests_passed:
        said = (_last_run(failures[-1].command), shortened(failures[-1].error, 140))
        result += f" ({': '.join(filter(None, said))})"
    result += ", but files have changed since" * any(later.files for later in since)
    # Nothing tells whether one suite includes another, so the agent's own doubt decides.
    if failures and turn.tests_passed and (caveat_in(turn.reply) or not turn.reply):
        result += f"; {_last_run(failures[0].command)} failed earlier, and was not seen to pass"
    return result


def _last_run(command: str) -> str:
    return f"`{shortened(suite_runs(command)[-1], _COMMAND_CHARS_MAX)}`"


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
