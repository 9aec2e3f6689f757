"""Tool calls of any host as actions, and a turn's actions as the work that it keeps."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from hmsync.model.exchanges import Commit, Failure, Turn, cleaned
from hmsync.transcripts import commands, shell_changes

# Tools' names, in lower case and without underscores.
_RUNS = frozenset(
    {"bash", "shell", "powershell", "terminal", "execcommand", "shellcommand", "localshell"}
    | {"runshellcommand", "runterminalcmd", "runterminalcommand", "runinterminal"}
)
_CHANGES = frozenset(
    {"edit", "multiedit", "write", "notebookedit", "replace", "strreplace", "searchreplace"}
    | {"writefile", "editfile", "createfile", "deletefile", "delete", "applypatch", "patch"}
    | {"replacestringinfile", "inserteditintofile"}
)
_READS = frozenset({"read", "readfile"})
_PATH_FIELDS = ("file_path", "filePath", "path", "absolute_path", "target_file", "notebook_path")
_FOLDER_FIELDS = ("workdir", "cwd", "dir_path", "directory")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.M)
_NEVER_RAN = ("The user doesn't want to", "<tool_use_error>", "Permission to use", "[Request inter")
_COMMAND_CHARS_MAX = 1_000
_RETRY_DISTANCE_MAX = 50  # actions
_LIKENESS_MIN = 0.3


class Action(Struct, omit_defaults=True):
    """One tool call, less its bulk. Its texts are already fit to store."""

    changed: list[str] = []
    read: list[str] = []
    command: str = ""
    worked: bool | None = None  # some transcripts do not say
    error: str = ""
    commits: list[Commit] = []
    committed: list[str] = []  # files that those commits name


def action_of(
    tool: str, given: Any, output: str = "", failed: bool | None = False
) -> Action | None:
    """None for a call that never ran, or that neither touches a file nor runs a command."""
    name = tool.lower().replace("_", "")
    fields = given if isinstance(given, dict) else {"command": given}
    command = _command(fields.get("command") or fields.get("cmd"))
    if failed and output.startswith(_NEVER_RAN):
        return None
    if name in _RUNS and "*** Begin Patch" not in command:
        return _run(command, output, failed, "".join(_first_text(fields, _FOLDER_FIELDS)))
    if failed:
        return None
    paths = _first_text(fields, _PATH_FIELDS)
    if name in _CHANGES | _RUNS:
        texts = "\n".join(text for text in (command, *fields.values()) if isinstance(text, str))
        changed = paths or list(dict.fromkeys(_PATCHED.findall(texts)))
        return Action(changed=changed) if changed else None
    return Action(read=paths) if name in _READS and paths else None


def add_work(turn: Turn, actions: Sequence[Action]) -> None:
    turn.files = list(dict.fromkeys(path for action in actions for path in action.changed))
    turn.files_read = list(dict.fromkeys(path for action in actions for path in action.read))
    failures: dict[tuple[str, str], Failure] = {}
    for index, action in enumerate(actions):
        turn.commits += action.commits
        if not action.command:
            continue
        programs = set(commands.programs(action.command))
        if action.worked is False:
            fix = _fix(action, actions[index + 1 : index + 1 + _RETRY_DISTANCE_MAX])
            # A search that finds nothing, or a look at a file that is not there, is no failure.
            if programs or (action.error and (fix or action.command.startswith(("git ", "gh ")))):
                failures[action.command, action.error] = Failure(action.command, action.error, fix)
        elif programs - ({"git commit"} if action.commits else set()):
            turn.commands.append(action.command)
        if action.worked is not None and commands.runs_tests(action.command):
            turn.tests_passed = action.worked
    turn.failures = list(failures.values())


def _first_text(fields: dict[str, Any], names: Sequence[str]) -> list[str]:
    return [text for text in map(fields.get, names) if text and isinstance(text, str)][:1]


def _command(given: object) -> str:
    match given:
        case [str(), "-lc" | "-c" | "-Command", str(script)] | str(script):
            return script
        case ["apply_patch", str(patch)]:
            return patch
        case list():
            return shlex.join(map(str, given))
        case _:
            return ""


def _run(command: str, output: str, failed: bool | None, folder: str) -> Action | None:
    whole, command = command, commands.essence(command)
    if not command:
        return None
    if not failed and commands.runs_tests(command):
        shown = commands.did_tests_fail(whole, output)
        failed = failed if shown is False else shown
    commits = commands.commits_in(command, output)
    # Of a command that failed, nothing tells which parts ran, unless it got as far as its tests.
    has_run = not failed or commands.runs_tests(command)
    return Action(
        changed=shell_changes.changed_by(command, folder) if has_run else [],
        committed=shell_changes.committed_by(command, output, folder) if commits else [],
        command=cleaned(command, _COMMAND_CHARS_MAX),
        worked=None if failed is None else not failed,
        error=commands.error_in(output) if failed else "",
        commits=commits,
    )


def _fix(failure: Action, later: Sequence[Action]) -> str:
    """The later try that worked and is most like it. If nothing was edited, with what ran first."""
    wanted = set(commands.programs(failure.command)[-1:])
    likeness = {
        index: _likeness(failure.command, action.command)
        for index, action in enumerate(later)
        if action.worked
        if wanted <= set(commands.programs(action.command))
        if wanted or action.command == failure.command
        if commands.covers(action.command, failure.command)
    }
    best = max(likeness, key=likeness.__getitem__, default=None)
    if best is None or likeness[best] < _LIKENESS_MIN:
        return ""
    retry, before = later[best].command, later[:best]
    if retry != failure.command or any(each.changed and not each.command for each in before):
        return retry
    cures = [each.command for each in before if each.worked and commands.programs(each.command)]
    return " && ".join([*cures[-2:], retry])


def _likeness(first: str, second: str) -> float:
    """The share of their words that both have. A retry that only adds to a command is like it."""
    words, others = (set(re.findall(r"\w+", command)) for command in (first, second))
    share = len(words & others) / (len(words | others) or 1)
    return max(share, _LIKENESS_MIN) if words <= others else share
