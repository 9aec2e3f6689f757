"""Where each host keeps its settings, and what hmsync puts there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hmsync.agents.hosts.entries import Hook, Required, Server, Slot, runs_our_hook
from hmsync.agents.hosts.files import File, SettingsFile, plugin, skills
from hmsync.agents.hosts.formats import Data
from hmsync.agents.hosts.formats.json_text import Json
from hmsync.agents.hosts.formats.toml_text import Toml
from hmsync.agents.hosts.formats.yaml_text import Yaml
from hmsync.agents.hosts.machine import Machine
from hmsync.agents.hosts.variables import FOLDER_VARIABLE, FORWARDED
from hmsync.model.errors import NotFound

_JSON, _COMMENTED_JSON = Json(comments=False), Json(comments=True)
# Each host's events, with the tools that each is wanted for. Every call costs a process.
_TURN_EVENTS = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "PreCompact"), "")
_CLAUDE_CODE_EVENTS = _TURN_EVENTS | {
    "SessionEnd": "",
    "PostToolUse": "Read|Edit|MultiEdit|Write|NotebookEdit",
    "PostToolUseFailure": "Bash|PowerShell",
    "SubagentStart": "",
    "PostCompact": "",
}
_CODEX_EVENTS = _TURN_EVENTS | {
    "SessionEnd": "",
    "PostToolUse": "Bash|apply_patch",
    "SubagentStart": "",
}
_GEMINI_EVENTS = {
    **dict.fromkeys(("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"), ""),
    "PreCompress": "manual",  # "auto" comes before every request to the model.
    "AfterTool": "^(read_file|replace|write_file|run_shell_command)$",
}
_CURSOR_EVENTS = {
    **dict.fromkeys(("sessionStart", "beforeSubmitPrompt", "afterAgentResponse", "sessionEnd"), ""),
    "postToolUse": "Read|Write|Shell",
    "postToolUseFailure": "Shell",
}
_VSCODE_EVENTS = (*_TURN_EVENTS, "PostToolUse", "SubagentStart")  # It ignores matchers.
# Its event for a command does not say whether the command worked, so it is not asked for.
_WINDSURF_EVENTS = ("pre_user_prompt", "post_cascade_response", "post_write_code")


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    is_present: bool
    files: tuple[File, ...]
    next_step: str = "Restart it."


def all_hosts(machine: Machine) -> list[Host]:
    return [describe(machine) for describe in _HOSTS]


def hosts_named(names: Sequence[str], machine: Machine) -> list[Host]:
    hosts = {host.name: host for host in all_hosts(machine)}
    spellings = ("-".join(name.lower().split()) for name in names)
    wanted = dict.fromkeys(_ALIASES.get(name, name) for name in spellings)
    for name in wanted.keys() - hosts.keys():
        raise NotFound(f"There is no host called {name!r}.", f"Choose from {', '.join(hosts)}.")
    return [hosts[name] for name in wanted]


def _claude_code(machine: Machine) -> Host:
    folder = machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    registry = machine.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    handler: Data = {"type": "command", "command": machine.command_line("hook", "claude-code")}
    if machine.is_windows:  # With `args` there is no shell, so none has to be guessed.
        handler |= _process(machine, "hook", "claude-code")
    hooks = _timed_hooks(_CLAUDE_CODE_EVENTS, handler)
    line = machine.command_line("hook", "status-line", git_bash=machine.has_program("git"))
    status = Slot(("statusLine",), {"type": "command", "command": line}, runs_our_hook)
    files: tuple[File, ...] = (
        SettingsFile(registry, _JSON, (_server(machine, type="stdio"),)),
        SettingsFile(folder / "settings.json", _JSON, (*hooks, status)),
        *skills(folder / "skills"),
    )
    return Host("claude-code", "Claude Code", _found(machine, "claude", folder), files)


def _codex(machine: Machine) -> Host:
    folder = machine.folder("CODEX_HOME", ".codex")
    handler: Data = {"type": "command", "command": machine.command_line("hook", "codex")}
    server = _server(machine, "mcp_servers", env_vars=FORWARDED, startup_timeout_sec=30)
    files: tuple[File, ...] = (
        SettingsFile(folder / "config.toml", Toml(), (server,)),
        SettingsFile(folder / "hooks.json", _JSON, _timed_hooks(_CODEX_EVENTS, handler)),
        *_shared_skills(machine),
    )
    next_step = "Restart it and trust the hooks under /hooks: it skips them until then."
    return Host("codex", "Codex", _found(machine, "codex", folder), files, next_step)


def _cursor(machine: Machine) -> Host:
    folder = machine.user / ".cursor"
    handler = {"command": machine.command_line("hook", "cursor"), "timeout": 10}
    hooks = (Hook(event, handler, tools, grouped=False) for event, tools in _CURSOR_EVENTS.items())
    # It starts the server in the home folder.
    server = _server(machine, env={FOLDER_VARIABLE: "${workspaceFolder}"})
    files: tuple[File, ...] = (
        SettingsFile(folder / "mcp.json", _COMMENTED_JSON, (server,)),
        SettingsFile(folder / "hooks.json", _COMMENTED_JSON, (Required("version", 1), *hooks)),
        *_shared_skills(machine),
    )
    return Host("cursor", "Cursor", _found(machine, "cursor", folder), files)


def _windsurf(machine: Machine) -> Host:
    # Devin Desktop, as it is now called, has two agents, each with a file of its own.
    config = machine.app_config if machine.is_windows else machine.xdg_config
    folders = (machine.user / ".codeium/windsurf", config / "devin")
    line = machine.command_line("hook", "windsurf")
    handler = {"command": line} | ({"powershell": line} if machine.is_windows else {})
    hooks = tuple(Hook(event, handler, grouped=False) for event in _WINDSURF_EVENTS)
    files: tuple[File, ...] = (
        *(
            SettingsFile(f / "mcp_config.json", _COMMENTED_JSON, (_server(machine),))
            for f in folders
        ),
        SettingsFile(folders[0] / "hooks.json", _JSON, hooks),
        *_shared_skills(machine),
    )
    return Host("windsurf", "Windsurf", _found(machine, "windsurf", *folders), files)


def _vscode(machine: Machine) -> Host:
    folder = machine.app_config / "Code/User"
    # The server asks VS Code for its roots: `${workspaceFolder}` is an error in an empty window.
    server = _server(machine, "servers", type="stdio")
    handler = {"type": "command", "command": machine.command_line("hook", "vscode"), "timeout": 10}
    hooks = tuple(Hook(event, handler, grouped=False) for event in _VSCODE_EVENTS)
    files: tuple[File, ...] = (
        SettingsFile(folder / "mcp.json", _COMMENTED_JSON, (server,)),
        SettingsFile(machine.user / ".copilot/hooks/hmsync.json", _JSON, hooks),
        *_shared_skills(machine),
    )
    return Host("vscode", "VS Code", _found(machine, "code", folder), files)


def _gemini(machine: Machine) -> Host:
    folder = machine.folder("GEMINI_CLI_HOME", "") / ".gemini"
    command = machine.command_line("hook", "gemini")
    handler = {"name": "hmsync", "type": "command", "command": command, "timeout": 10_000}
    hooks = (Hook(event, handler, tools) for event, tools in _GEMINI_EVENTS.items())
    files: tuple[File, ...] = (
        SettingsFile(folder / "settings.json", _COMMENTED_JSON, (_server(machine), *hooks)),
        *_shared_skills(machine),
    )
    return Host("gemini", "Gemini CLI", _found(machine, "gemini", folder), files)


def _opencode(machine: Machine) -> Host:
    folder = machine.xdg_config / "opencode"
    commented = folder / "opencode.jsonc"
    config = commented if commented.exists() else folder / "opencode.json"
    server = {"type": "local", "command": [*machine.launcher, "mcp"], "timeout": 30_000}
    files: tuple[File, ...] = (
        SettingsFile(config, _COMMENTED_JSON, (Server("mcp", server),)),
        plugin(folder / "plugins/hmsync.js", machine.launcher, "bridge.js", "opencode.js"),
        *_shared_skills(machine),
    )
    return Host("opencode", "OpenCode", _found(machine, "opencode", folder), files)


def _hermes(machine: Machine) -> Host:
    local = machine.folder("LOCALAPPDATA", "AppData/Local") / "hermes"
    folder = machine.folder("HERMES_HOME", local if machine.is_windows else ".hermes")
    variables = {name: f"${{{name}}}" for name in FORWARDED} | {FOLDER_VARIABLE: "${TERMINAL_CWD}"}
    server = _server(machine, "mcp_servers", env=variables)
    provider = Slot(("memory", "provider"), "hmsync", lambda name: name == "hmsync")
    files: tuple[File, ...] = (
        SettingsFile(folder / "config.yaml", Yaml(), (server, provider)),
        plugin(folder / "plugins/hmsync/__init__.py", machine.launcher, "hermes.py"),
        plugin(folder / "plugins/hmsync/plugin.yaml", machine.launcher, "hermes.yaml"),
        *skills(folder / "skills"),
    )
    next_step = (
        "Restart it. If others can reach it through a chat gateway, keep the memory tools from "
        "them: add `no_mcp` to that platform's `platform_toolsets`."
    )
    return Host("hermes", "Hermes", _found(machine, "hermes", folder), files, next_step)


def _pi(machine: Machine) -> Host:
    folder = machine.folder("PI_CODING_AGENT_DIR", ".pi/agent")
    files: tuple[File, ...] = (
        SettingsFile(folder / "mcp.json", _JSON, (_server(machine, exposure="direct"),)),
        plugin(folder / "extensions/hmsync.js", machine.launcher, "bridge.js", "pi.js"),
        *_shared_skills(machine),
    )
    return Host("pi", "Pi", _found(machine, "pi", folder), files)


def _timed_hooks(events: dict[str, str], handler: Data) -> tuple[Hook, ...]:
    # Seconds. Codex allows no more than three for the end of a session.
    return tuple(
        Hook(event, handler | {"timeout": 3 if event == "SessionEnd" else 10}, tools)
        for event, tools in events.items()
    )


def _server(machine: Machine, section: str = "mcpServers", **extra: object) -> Server:
    return Server(section, _process(machine, "mcp") | extra)


def _process(machine: Machine, *arguments: str) -> Data:
    return {"command": machine.launcher[0], "args": [*machine.launcher[1:], *arguments]}


def _shared_skills(machine: Machine) -> tuple[File, ...]:
    return tuple(skills(machine.user / ".agents/skills"))


def _found(machine: Machine, program: str, *folders: Path) -> bool:
    return any(folder.is_dir() for folder in folders) or machine.has_program(program)


_HOSTS: tuple[Callable[[Machine], Host], ...] = (
    *(_claude_code, _codex, _cursor, _windsurf, _vscode),
    *(_gemini, _opencode, _hermes, _pi),
)
_ALIASES = {
    "claude": "claude-code",
    "gemini-cli": "gemini",
    "vs-code": "vscode",
    "devin": "windsurf",
}
