"""A turn of a conversation, and how it is written as one memory of kind `exchange`.

    User: the tests fail on a new clone

    Assistant: The module file was stale. It is tidied and committed.

    Work in this turn:
    - Branch: fix-build
    - Remarked: I'll run the tests first.
    - Changed: go.mod, go.sum
    - Ran: go test ./...
    - Failed: go test ./...
      Error: updates to go.mod needed
      Then worked: go mod tidy
    - Committed: 41249ec Tidy the module file
    - Tests: passed

The text holds all that is searched, and is what `turn_of` reads, so an edit to it leaves no stale
copy. `meta` has `branch` and `files` for the indexes, and `files_read`, which is not searched.
"""

import re
from collections.abc import Iterable, Iterator
from math import ceil
from typing import Any, TypeVar

from msgspec import Struct

from hmsync.model.memory import Memory, title_of
from hmsync.model.redaction import redact, without_private

T = TypeVar("T")

HANDOFF_TAG = "handoff"
# An error or task with one of these tags is no longer open.
CLOSED_TAGS = ("resolved", "fixed", "done", "closed")

# What an exchange keeps. Of a longer text or list, the start and the end stay.
SIDE_CHARS_MAX = 64_000  # a prompt, or a reply
REMARKS_MAX, REMARK_CHARS_MAX = 30, 1_500
COMMANDS_MAX, COMMAND_CHARS_MAX = 12, 200
FAILURES_MAX, ERROR_CHARS_MAX = 6, 400
COMMITS_MAX, SUBJECT_CHARS_MAX = 20, 200
FILES_MAX, PATH_CHARS_MAX = 200, 300
FILES_NAMED_MAX = 30  # in the text
FILES_READ_MAX = 20
# A session's work may be twice as long as what was said in it, and any turn's this long. Longer
# work keeps a smaller share of its remarks, commands and failures. Files and commits always stay.
WORK_TO_SAID_MAX, WORK_CHARS_FREE = 2, 1_000
_SHARES = (1, 0.7, 0.5, 0.35, 0.25, 0.17, 0.1)

_USER, _ASSISTANT = "User: ", "Assistant: "
_PLAN = "Approved plan: "
_SIDE = re.compile(f"\n\n(?:{_USER}|{_ASSISTANT})|\\Z")
_WORK = "\n\nWork in this turn:\n"
_TESTS = {"passed": True, "failed": False}
_TRUNKS = ("main", "master")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f]")  # colours too


class Failure(Struct):
    command: str
    error: str
    fix: str = ""  # the command that then worked: the same one, if an edit was the cure


class Commit(Struct):
    hash: str
    subject: str


class Turn(Struct):
    """What the person asked, and what the agent said and did until it stopped."""

    prompt: str = ""  # the person's own words; none if the host started the turn
    reply: str = ""  # the agent's last words; none if it was interrupted
    remarks: list[str] = []  # what it said before those
    branch: str | None = None
    files: list[str] = []  # changed; relative to the repository, with forward slashes
    files_read: list[str] = []  # and not changed
    commands: list[str] = []  # those that worked, less those that only look around
    failures: list[Failure] = []
    commits: list[Commit] = []
    tests_passed: bool | None = None  # the last run of tests, if there was one
    plan: str = ""  # the agent's, if the turn began with the person approving it


def exchange_of(turn: Turn, spare: int = 0) -> tuple[str, dict[str, Any]]:
    """The text and meta of a turn's memory: without credentials or private text, and bounded.

    `spare` is the room for work that the session's earlier turns left unused.
    """
    said = join_exchange(_quoted(turn.prompt, _ASSISTANT), _quoted(turn.reply))
    if plan := _quoted(turn.plan, _USER, _ASSISTANT):
        said = f"{_PLAN}{plan}\n\n{said}".rstrip()
    branch = _line(turn.branch or "", PATH_CHARS_MAX)
    files = _lines(turn.files, FILES_MAX, PATH_CHARS_MAX)
    read = [path for path in turn.files_read if path not in turn.files]
    room = max(WORK_CHARS_FREE, WORK_TO_SAID_MAX * len(said) + spare)
    for share in _SHARES:
        work = list(_work(turn, files, share))
        files_read = _lines(read, int(FILES_READ_MAX * share**2), PATH_CHARS_MAX)
        if sum(map(len, work + files + files_read)) <= room:
            break
    if branch and (work or branch not in _TRUNKS):
        work.insert(0, f"- Branch: {branch}")
    meta = {"branch": branch, "files": files, "files_read": files_read}
    text = said + _WORK + "\n".join(work) if work else said
    return text.lstrip(), {name: value for name, value in meta.items() if value}


def spare_after(turn: Turn, spare: int) -> int:
    """About how much room for work a session has left, once it has this turn too."""
    said = min(len(turn.plan) + len(turn.prompt) + len(turn.reply), SIDE_CHARS_MAX)
    lines = len(turn.commands[:COMMANDS_MAX]) + 4 * len(turn.failures[:FAILURES_MAX])
    texts = (*turn.remarks, *turn.files, *turn.files, *turn.files_read[:FILES_READ_MAX])
    return max(0, spare + WORK_TO_SAID_MAX * said - sum(map(len, texts)) - 100 * (lines + 1))


def turn_of(memory: Memory) -> Turn:
    """The turn that an exchange holds. A memory of a single message gives one side of a turn."""
    turn = Turn(*split_exchange(memory.text))
    turn.plan = _split_plan(_split_work(memory.text)[0])[0]
    if memory.speaker == "assistant" and not turn.reply:
        turn.prompt, turn.reply = "", turn.prompt
    for line in _split_work(memory.text)[1].split("\n"):
        label, _, value = line.lstrip("- ").partition(": ")
        _read_work(turn, label, value)
    if isinstance(branch := memory.meta.get("branch"), str):
        turn.branch = branch
    turn.files = _paths(memory.meta.get("files"))
    turn.files_read = _paths(memory.meta.get("files_read"))
    return turn


def title_of_turn(turn: Turn) -> str:
    """The start of the plan, the prompt or the agent's words."""
    texts = (turn.plan.lstrip("# "), turn.prompt, turn.reply, *turn.remarks[:1])
    return title_of(next(filter(None, map(cleaned, texts)), ""))


def join_exchange(prompt: str, reply: str) -> str:
    sides = ((_USER, prompt), (_ASSISTANT, reply))
    return "\n\n".join(label + text for label, text in sides if text)


def split_exchange(text: str) -> tuple[str, str]:
    """The prompt and the reply, without plan or work. Text in another shape is all prompt."""
    prompt, _, reply = _split_plan(_split_work(text)[0])[1].partition(f"\n\n{_ASSISTANT}")
    return prompt.strip().removeprefix(_USER), reply.strip()


def cleaned(text: str, limit: int = SIDE_CHARS_MAX) -> str:
    """What may be stored of a text that was captured. A longer one keeps its start and its end."""
    # The first cut bounds the work. The second drops any half credential that the first left.
    text = _clip(without_private(_CONTROL.sub("", text)), 2 * max(limit, 4_000))
    text = redact(_HALF_CHARACTER.sub("\ufffd", text).replace("\r\n", "\n"))
    return _clip(text.strip(), limit)


def _work(turn: Turn, files: list[str], share: float) -> Iterator[str]:
    for remark in _lines(turn.remarks, ceil(REMARKS_MAX * share), ceil(REMARK_CHARS_MAX * share)):
        yield f"- Remarked: {remark}"
    if files:
        more = len(files) - FILES_NAMED_MAX
        yield f"- Changed: {', '.join(files[:FILES_NAMED_MAX])}" + f" and {more} more" * (more > 0)
    for command in _lines(turn.commands, ceil(COMMANDS_MAX * share), COMMAND_CHARS_MAX):
        yield f"- Ran: {command}"
    for failure in _ends_of(turn.failures, ceil(FAILURES_MAX * share)):
        yield f"- Failed: {_line(failure.command, COMMAND_CHARS_MAX)}"
        if error := _line(failure.error, ERROR_CHARS_MAX):
            yield f"  Error: {error}"
        if fix := _line(failure.fix, COMMAND_CHARS_MAX):
            yield f"  Then worked: {fix}"
    for commit in _ends_of(turn.commits, COMMITS_MAX):
        yield f"- Committed: {_line(f'{commit.hash} {commit.subject}', SUBJECT_CHARS_MAX)}"
    if turn.tests_passed is not None:
        yield f"- Tests: {'passed' if turn.tests_passed else 'failed'}"


def _read_work(turn: Turn, label: str, value: str) -> None:
    match label:
        case "Remarked":
            turn.remarks.append(value)
        case "Ran":
            turn.commands.append(value)
        case "Failed":
            turn.failures.append(Failure(value, ""))
        case "Error" if turn.failures:
            turn.failures[-1].error = value
        case "Then worked" if turn.failures:
            turn.failures[-1].fix = value
        case "Committed":
            turn.commits.append(Commit(*value.partition(" ")[::2]))
        case "Tests":
            turn.tests_passed = _TESTS.get(value)


def _split_work(text: str) -> tuple[str, str]:
    said, _, work = f"\n\n{text}".partition(_WORK)
    return said, work


def _split_plan(said: str) -> tuple[str, str]:
    if not said.startswith(f"\n\n{_PLAN}") or not (side := _SIDE.search(said)):
        return "", said
    return said[: side.start()].strip().removeprefix(_PLAN), said[side.start() :]


def _quoted(text: str, *labels: str) -> str:
    """Cleaned, with these labels indented so that they are not taken for the exchange's own."""
    text = cleaned(text)
    for label in (*labels, _WORK.strip()):
        text = text.replace(f"\n\n{label}", f"\n\n {label}")
    return text


def _ends_of(items: list[T], limit: int) -> list[T]:
    """At most `limit` of the items: the first and the last."""
    return (
        items
        if len(items) <= limit
        else items[: limit // 2] + items[len(items) - (limit + 1) // 2 :]
    )


def _lines(texts: Iterable[str], count: int, limit: int) -> list[str]:
    lines = (_line(text, limit) for text in _ends_of(list(dict.fromkeys(texts)), count))
    return list(dict.fromkeys(filter(None, lines)))


def _line(text: str, limit: int) -> str:
    return " ".join(cleaned(text, limit).split())


def _clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = (limit - 5) // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"


def _paths(value: object) -> list[str]:
    return [path for path in value if isinstance(path, str)] if isinstance(value, list) else []
