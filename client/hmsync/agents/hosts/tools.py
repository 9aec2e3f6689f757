"""What a host's tool call did, whatever the host calls the tool: read, changed, or ran."""

import re
import shlex
from dataclasses import dataclass

from hmsync.agents.hosts.payloads import Fields

_FILES_MAX = 50
_COMMAND_CHARS_MAX = 10_000
_OUTPUT_CHARS_MAX = 16_000
_READERS = {"read", "read_file", "readfile", "view"}
_WRITERS = {
    *("edit", "multiedit", "write", "notebookedit", "replace", "write_file", "apply_patch"),
    *("patch", "create", "create_file", "editfiles", "replace_string_in_file"),
    *("insert_edit_into_file", "post_write_code"),
}
_SHELLS = {"bash", "powershell", "shell", "terminal", "run_shell_command", "run_in_terminal"}
_PRINTERS = {"cat", "head", "tail", "sed", "nl", "Get-Content"}
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_GEMINI_FAILURE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
# Codex and VS Code give no exit code, so there a failure is told by how its output ends.
_ERROR = re.compile(
    r"\b(?:(?:[Ee]rror|fatal|panic)(?:\[\w+\]| TS\d+)?:|\w(?:\w{0,60}Error|\w{0,60}Exception):"
    r"|FAIL(?:ED)?\b|ERR(?:OR\b|!)|npm error|[1-9]\d{0,5} (?:failed|failing|errors?)\b"
    r"|command not found|No such file or directory|Permission denied|exited with code [1-9])"
    r"|^make(?:\[\d+\])?: \*\*\*|^\S{1,200}\.go:\d+:\d+: ",
    re.MULTILINE,
)
# A file that is printed may well speak of errors.
_PRINTER_ERROR = re.compile(rf"^(?:{'|'.join(_PRINTERS)}): ", re.MULTILINE)


@dataclass(frozen=True)
class ToolCall:
    """A finished call. Paths are as the host gave them: absolute, or from `Event.cwd`."""

    read: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    command: str = ""
    output: str = ""  # of a command; the middle of a long one is left out
    failed: bool = False

    @property
    def files(self) -> tuple[str, ...]:
        return self.read + self.changed


def tool_call(event_name: str, fields: Fields) -> ToolCall | None:
    """None for a tool that hmsync has no use for, or a call that changed and showed nothing."""
    tool = (fields.text("tool_name") or event_name).lower()
    given = fields.child("tool_input", "tool_info")
    result = fields.child("tool_response", "tool_output")
    failed = event_name.lower().endswith("failure") or result.has("error")
    if tool in _SHELLS and not fields.has("is_interrupt"):
        command = given.text("command")[:_COMMAND_CHARS_MAX]
        output = _output(fields, result)
        code = result.number("exitCode", "exit_code")
        files = _printed_files(command)
        if code is not None:
            failed = failed or code != 0
        elif result.has("llmContent"):
            failed = failed or bool(_GEMINI_FAILURE.search(result.text("llmContent")[-500:]))
        elif not failed:
            failed = bool((_PRINTER_ERROR if files else _ERROR).search(output[-2_000:]))
        return ToolCall(() if failed else files, (), command, output, failed) if command else None
    if failed or tool not in _READERS | _WRITERS or not (files := _named_files(given)):
        return None
    return ToolCall(read=files) if tool in _READERS else ToolCall(changed=files)


def _named_files(given: Fields) -> tuple[str, ...]:
    if path := given.text("file_path", "filePath", "notebook_path", "path"):
        return (path,)
    patched = _PATCHED_FILE.findall(given.text("command", "input", "patch", "patchText"))
    return tuple(dict.fromkeys(map(str.strip, patched or given.texts("files"))))[:_FILES_MAX]


def _output(fields: Fields, result: Fields) -> str:
    text = (
        "\n".join(filter(None, (result.text("stdout"), result.text("stderr"))))
        or result.text("output", "returnDisplay", "llmContent")
        or fields.text("error", "error_message", "tool_response", "tool_output")
    )
    half = _OUTPUT_CHARS_MAX // 2
    return text if len(text) <= _OUTPUT_CHARS_MAX else f"{text[:half]}\n{text[-half:]}"


def _printed_files(command: str) -> tuple[str, ...]:
    """The files that `cat` and its like were given. Codex has no other way to read one."""
    files: list[str] = []
    for part in re.split(r"&&|\|\||[;|\n]", command.partition("<<")[0]):
        try:
            program, *words = shlex.split(re.split(r"\d?>", part)[0])
        except ValueError:  # It is empty, or was split inside quotes.
            continue
        if program in _PRINTERS and not any(word.startswith("-i") for word in words):
            operands = [word for word in words if not word.startswith("-") and not word.isdigit()]
            files += operands[1:] if program == "sed" else operands
    return tuple(dict.fromkeys(files))[:_FILES_MAX]
