"""Tells a person's words, and an agent's, from what hosts put around them."""

import re
from collections.abc import Iterator

from hmsync.model.exchanges import cleaned
from hmsync.model.redaction import is_off_the_record, without_private

# hmsync's own blocks are among these, or what was recalled would be stored again.
_ANYWHERE = r"hmsync-[a-z]+|hook_context|system[-_]reminder"
_ON_A_NEW_LINE = (
    r"ide_[a-z_]+|environment_context|user_instructions|session_context|loaded_context|skill"
    r"|attached_files|additional_data|user_info|cursor_commands|in-app-browser-context"
)
_OPENING = re.compile(
    rf"<({_ANYWHERE})\b[^<>]{{0,500}}>|^<({_ON_A_NEW_LINE})\b[^<>]{{0,500}}>", re.M
)
_NOTICE = re.compile(
    r"<(?:task-notification|local-command-\w+|bash-\w+|user-prompt-submit-hook|scheduled-task"
    r"|teammate-message|cross-session-message|turn_aborted|subagent_notification|heartbeat"
    r"|user_shell_command|user_action|hook_prompt|state_snapshot|tick)[ >]"
    r"|\[Request interrupted by user|Operation stopped by hook:|\w+ hook feedback:"
    r"|Caveat: The messages below were generated|Base directory for this skill:"
    r"|This session is being continued from a previous conversation"
    r"|Unknown (?:skill|slash command): |# AGENTS\.md instructions for |System: Please continue\."
)
# Codex Desktop's own tasks, such as naming a thread, fire the user's hooks. Nothing in their events
# tells them from a person's turn but how their prompts open.
_HOST_TASK = re.compile(
    r"(?:# )?Overview\s+Generate \d+ to \d+ hyperpersonalized suggestions"
    r"|You are a helpful assistant\. You will be presented with a user prompt, and your job is to"
    r"|You are an expert at upholding safety and compliance standards for Codex"
    r"|You write the one-line activity update displayed beneath"
    r"|This is an app-generated request|The following is the Codex agent history"
    r"|(?:#+ )?Memory Writing Agent:"
)
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]{1,200})</command-name>")
_BARE_COMMAND = re.compile(r"/[\w:-]+(?: \S+)?")
_COMMAND = re.compile(r"/[\w:-]+\s+")
_CODEX_PREAMBLES = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app b")
_CODEX_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.M)
_GEMINI_FILES = "--- Content from referenced files ---"
_PLAN = "Implement the following plan:"
_AFTER_PLAN = "If you need specific details from before exiting plan mode"
_FILLERS = frozenset({"No response requested.", "[no response text]", "(no content)"})
_WITHHELD = "Off the record"


def own_words(prompt: str) -> str:
    """What the person typed and lets be stored. A command reads `/review the cart`."""
    typed = _typed(prompt)
    return "" if typed.startswith(_PLAN) or _HOST_TASK.match(typed) else cleaned(typed)


def plan_in(prompt: str) -> str:
    """The agent's own plan, which Claude Code sends as a prompt once the person approves it."""
    typed = _typed(prompt)
    is_plan = typed.startswith(_PLAN)
    return cleaned(typed.removeprefix(_PLAN).partition(_AFTER_PLAN)[0]) if is_plan else ""


def agent_words(text: str) -> str:
    words = _without_blocks(text).strip()
    return "" if words in _FILLERS else words


def is_notice(prompt: str) -> bool:
    return bool(_NOTICE.match(_without_blocks(prompt).lstrip()))


def is_bare_command(words: str) -> bool:
    """Such as `/model opus`, which is for the host unless the agent answers it."""
    return bool(_BARE_COMMAND.fullmatch(words))


def is_withheld(prompt: str) -> bool:
    """Whether a turn goes unstored: it asks for that, is all private, or is the host's task."""
    typed = _typed(prompt)
    if _HOST_TASK.match(typed):
        return True
    visible = without_private(typed).strip()
    command = _COMMAND.match(visible)
    is_all_private = bool(typed) and not visible
    return is_all_private or is_off_the_record(visible[command.end() if command else 0 :])


def has_private_text(text: str) -> bool:
    return without_private(text) != text


def storable_prompt(prompt: str) -> str:
    """A prompt that may be kept until its reply comes, and that gives the same turn."""
    if is_withheld(prompt):
        return _WITHHELD
    plan = plan_in(prompt)
    return f"{_PLAN}\n\n{plan}" if plan else own_words(prompt)


def between(text: str, tag: str) -> str | None:
    """What lies between the first `<tag>` and the last `</tag>`."""
    _, opened, rest = text.partition(f"<{tag}>")
    inside, closed, _ = rest.rpartition(f"</{tag}>")
    return inside if opened and closed else None


def _typed(prompt: str) -> str:
    text = _without_blocks(prompt).partition(_GEMINI_FILES)[0].strip()
    if _NOTICE.match(text):
        return ""
    if text.startswith("<command-") and (name := _COMMAND_NAME.search(text)):
        return f"/{name[1]} {(between(text, 'command-args') or '').strip()}".strip()
    if text.startswith(_CODEX_PREAMBLES):
        return "".join(_CODEX_REQUEST.split(text, maxsplit=1)[1:]).strip()
    if text.startswith(("<", "[Image]")) and (query := between(text, "user_query")) is not None:
        return query.strip()
    return text


def _without_blocks(text: str) -> str:
    return "".join(_outside_blocks(text)) if "<" in text else text


def _outside_blocks(text: str) -> Iterator[str]:
    """A tag that is never closed is only being talked about. Each is searched for once."""
    start, unclosed = 0, set()
    for opening in _OPENING.finditer(text):
        closing = f"</{opening[1] or opening[2]}>"
        if opening.start() < start or closing in unclosed:
            continue
        if (end := text.find(closing, opening.end())) < 0:
            unclosed.add(closing)
            continue
        # Of two openings before one closing, the first is a mention.
        yield text[start : text.rfind(f"<{closing[2:-1]}", opening.start(), end)]
        start = end + len(closing)
    yield text[start:]
