"""Claude Code, Codex and Gemini CLI as models, signed in as their owner left them.

Each is started with no tools, hooks or MCP servers, and saves no transcript. A version that does
not know one of these flags refuses to start, so a guard is never silently missing.
"""

import json
import os
import shutil
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from hmsync.lifecycle.errors import ModelFailed
from hmsync.lifecycle.llm import processes
from hmsync.lifecycle.llm.processes import Finished, Limit
from hmsync.lifecycle.llm.replies import error_message, excerpt
from hmsync.settings.lifecycle import LlmSettings

# In place of the host's own instructions, which are about coding and cost thousands of tokens.
_SYSTEM_PROMPT = "You read text and answer in JSON. You have no tools."
# Left to choose, Gemini CLI sends each prompt twice: first to a model that picks the model.
_DEFAULT_MODELS = {"gemini": "flash"}
_CODEX_FEATURES_OFF = (
    "hooks plugins apps shell_tool unified_exec shell_snapshot view_image image_generation "
    "browser_use computer_use multi_agent multi_agent_v2 goals memories sleep_tool tool_suggest "
    "code_mode code_mode_only request_permissions_tool standalone_web_search "
    "daemon_auto_start unbounded_connection_retries"
)
# Codex takes these from its catalogue of models, where no setting reaches them.
_CODEX_MODEL_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_GEMINI_SIGN_IN = (
    "settings.json",
    "oauth_creds.json",
    "google_accounts.json",
    "gemini-credentials.json",
)
_GEMINI_SETTINGS = {
    "tools": {"core": [], "discoveryCommand": "", "sandbox": False},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"includeDirectoryTree": False, "loadMemoryFromIncludeDirectories": False},
    "ide": {"enabled": False},
    "telemetry": {"logPrompts": False},
}


class Launch(NamedTuple):
    arguments: list[str]
    variables: dict[str, str]


class Outcome(NamedTuple):
    answer: str = ""
    error: str = ""


class _Catalogue(msgspec.Struct):
    models: list[dict[str, Any]]


def ask_host(settings: LlmSettings, limit: Limit, prompt: str) -> str:
    name = settings.provider
    prepare, read = _HOSTS[name]
    with processes.scratch_folder() as scratch:
        folder = scratch / "work"
        folder.mkdir()
        launch = prepare(scratch, folder, limit)
        model = settings.model or _DEFAULT_MODELS.get(name)
        command = [name, *launch.arguments, *([f"--model={model}"] if model else [])]
        # Whatever it writes to temporary files, such as a report of an error, goes with the folder.
        variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)) | launch.variables
        # A host takes @word for a file to send too, and $word for a skill. The text that we
        # pass on is always in JSON strings, where the escapes mean the same.
        inert = prompt.replace("@", "\\u0040").replace("$", "\\u0024")
        finished = processes.run(command, inert, limit, folder, variables)
    outcome = read(finished)
    if finished.status == 0 and outcome.answer:
        return outcome.answer
    said = excerpt(outcome.error or _complaint(finished.errors), prompt)
    raise ModelFailed(
        f"{name} gave no answer: {said or f'it exited with status {finished.status}'}.",
        f"Check that `{name}` is up to date, signed in and within its quota.",
    )


def _claude(scratch: Path, folder: Path, limit: Limit) -> Launch:
    (settings := scratch / "settings.json").write_text('{"disableAllHooks": true}')
    arguments = [
        "--print",
        "--output-format=json",
        "--safe-mode",
        "--tools=",
        "--strict-mcp-config",
    ]
    arguments += ["--disable-slash-commands", "--no-session-persistence", f"--settings={settings}"]
    return Launch([*arguments, f"--system-prompt={_SYSTEM_PROMPT}"], {})


def _codex(scratch: Path, folder: Path, limit: Limit) -> Launch:
    """The user's own settings stay in force, since they may name a company's gateway."""
    (instructions := scratch / "instructions.md").write_text(_SYSTEM_PROMPT)
    (catalogue := scratch / "models.json").write_bytes(_codex_catalogue(folder, limit))
    servers = ",".join(f"{json.dumps(name)}={{enabled=false}}" for name in _codex_servers())
    overrides = [
        *(f"features.{feature}=false" for feature in _CODEX_FEATURES_OFF.split()),
        f"mcp_servers={{{servers}}}",
        f"model_instructions_file={json.dumps(str(instructions), ensure_ascii=False)}",
        f"model_catalog_json={json.dumps(str(catalogue), ensure_ascii=False)}",
        "tools.experimental_request_user_input.enabled=false",
        "tools.update_plan.enabled=false",
        "skills.include_instructions=false",
        "include_permissions_instructions=false",
        "notify=[]",
        "web_search='disabled'",
        "history.persistence='none'",
        "project_doc_max_bytes=0",
    ]
    arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"]
    return Launch([*arguments, *(f"--config={override}" for override in overrides)], {})


def _codex_catalogue(folder: Path, limit: Limit) -> bytes:
    """Codex's own list of models, less the tools that come with each."""
    finished = processes.run(["codex", "debug", "models", "--bundled"], "", limit, folder)
    try:
        catalogue = msgspec.json.decode(finished.output, type=_Catalogue)
    except msgspec.DecodeError:
        raise ModelFailed(
            "codex did not list its models, so their tools cannot be turned off.",
            "Upgrade `codex`, and check that `codex debug models --bundled` works.",
        ) from None
    return msgspec.json.encode(_Catalogue([m | _CODEX_MODEL_TOOLS for m in catalogue.models]))


def _codex_servers() -> list[str]:
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    try:
        return list(tomllib.loads(path.read_text(encoding="utf-8-sig")).get("mcp_servers", ()))
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError) as error:
        raise ModelFailed(
            f"{path} cannot be read, so its MCP servers cannot be turned off.", "Correct that file."
        ) from error


def _gemini(scratch: Path, folder: Path, limit: Limit) -> Launch:
    """It cannot be told to save no transcript, so it gets a home that holds only its sign-in."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    for place in (scratch, folder):
        (place / ".gemini").mkdir()
    for name in _GEMINI_SIGN_IN:
        if (home / ".gemini" / name).is_file():
            shutil.copy(home / ".gemini" / name, scratch / ".gemini")
    # Even an empty one ends its search for a .env, which would climb into the shared /tmp.
    found = [path for path in (home / ".gemini" / ".env", home / ".env") if path.is_file()]
    (folder / ".gemini" / ".env").write_bytes(found[0].read_bytes() if found else b"")
    (folder / ".gemini" / "settings.json").write_bytes(msgspec.json.encode(_GEMINI_SETTINGS))
    (instructions := scratch / "system.md").write_text(_SYSTEM_PROMPT)
    arguments = ["--output-format=json", "--skip-trust", "--extensions=none"]
    variables = {
        "GEMINI_CLI_HOME": str(scratch),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": str(instructions),
        "NO_BROWSER": "true",
    }
    return Launch([*arguments, "--allowed-mcp-server-names=none-at-all", "--prompt="], variables)


def _claude_outcome(finished: Finished) -> Outcome:
    result = _object(finished.output)
    text = str(result.get("result") or "")
    return Outcome(error=text) if result.get("is_error") else Outcome(text)


def _codex_outcome(finished: Finished) -> Outcome:
    outcome = Outcome()
    for line in finished.output.split("\n"):
        match _object(line):
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                outcome = Outcome(text)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                outcome = Outcome(error=error_message(message))
    return outcome


def _gemini_outcome(finished: Finished) -> Outcome:
    # An error's JSON comes last on standard error, after any warnings.
    match _object(finished.output) or _object("{" + f"\n{finished.errors}".rpartition("\n{")[2]):
        case {"error": {"message": str(message)}}:
            return Outcome(error=message)
        case {"response": str(text)}:
            return Outcome(text)
    return Outcome()


def _object(text: str) -> dict[str, Any]:
    """The JSON object in `text`, or the last of an array of them. Empty if there is none."""
    try:
        value = msgspec.json.decode(text, type=dict[str, Any] | list[dict[str, Any]])
    except msgspec.DecodeError:
        return {}
    return value if isinstance(value, dict) else next(reversed(value), {})


def _complaint(errors: str) -> str:
    """The line of standard error that most likely says what is wrong."""
    lines = errors.strip().splitlines() or [""]
    return next(
        (line for line in lines if line.lower().startswith(("error", "unknown"))), lines[-1]
    )


_HOSTS: dict[str, tuple[Callable[[Path, Path, Limit], Launch], Callable[[Finished], Outcome]]] = {
    "claude": (_claude, _claude_outcome),
    "codex": (_codex, _codex_outcome),
    "gemini": (_gemini, _gemini_outcome),
}
