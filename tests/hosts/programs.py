"""Runs the real hosts, with nothing of the user's and with a stand-in as their model.

`TEST_HOSTS` names a folder with copies of the programs, and the `node` that they need.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.hosts.model_api import Call

_PASSED_ON = ("HOME", "HMSYNC_EMBEDDER", "HMSYNC_DAEMON", "PYTHON_KEYRING_BACKEND", "HF_HOME")
_SYSTEM_PROGRAMS = ("sh", "bash", "cat", "env", "git", "rg", "uname")


class Program:
    """One host, as the scratch user has set it up. Subclasses know its settings and its tools."""

    host = program = ""

    def __init__(self, user, folder, api):
        programs = Path(os.environ.get("TEST_HOSTS", user))
        if not (programs / self.program).exists():
            pytest.skip(f"TEST_HOSTS names no folder that holds `{self.program}`")
        self.user, self.folder, self.api = user, folder, api
        (user / "bin").mkdir()
        for path in filter(None, map(shutil.which, _SYSTEM_PROGRAMS)):
            (user / "bin" / Path(path).name).symlink_to(path)
        self.environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self.environment |= {"PATH": f"{programs}:{user / 'bin'}", "SHELL": str(user / "bin/bash")}
        self.environment |= self.set_up()

    def write(self, name, settings):
        (self.user / name).parent.mkdir(parents=True, exist_ok=True)
        (self.user / name).write_text(
            settings if isinstance(settings, str) else json.dumps(settings)
        )

    def run(self, prompt, *script, options=()):
        """The requests that the model got."""
        self.api.script, self.api.requests = list(script), []
        done = subprocess.run(
            [self.program, *self.arguments(prompt, *options)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=150,
        )
        self.output = done.stdout + done.stderr
        assert (done.returncode, self.api.script) == (0, []), self.output
        return self.api.requests


class ClaudeCode(Program):
    host, program = "claude-code", "claude"

    def set_up(self):
        trusted = {str(self.folder): {"hasTrustDialogAccepted": True}}
        self.write(".claude.json", {"projects": trusted})
        allowed = ["Bash", "Read", "Write", "Agent", "mcp__hmsync"]
        self.write(".claude/settings.json", {"permissions": {"allow": allowed}})
        return {
            **{f"DISABLE_{name}": "1" for name in ("TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER")},
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "ANTHROPIC_BASE_URL": self.api.url,
            "ANTHROPIC_API_KEY": "stand-in",
        }

    def arguments(self, prompt, *options):
        return ["-p", prompt, "--permission-mode", "default", *options]

    def read(self, path):
        return Call("Read", {"file_path": str(path)})

    def create(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def delegate(self, task):
        given = {"description": "Look", "prompt": task, "subagent_type": "general-purpose"}
        return Call("Agent", given)

    def remember(self, text):
        return Call("mcp__hmsync__add", {"text": text})


class Codex(Program):
    host = program = "codex"

    def set_up(self):
        settings = f"""
            model = "gpt-5.5"
            model_provider = "stand-in"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            [model_providers.stand-in]
            name = "stand-in"
            base_url = "{self.api.url}/v1"
        """
        self.write(".codex/config.toml", settings)
        return {}

    def arguments(self, prompt, *options):
        # The only hooks are the ones that the test has installed.
        trust = ["--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"]
        return ["exec", *trust, *options, prompt]

    def read(self, path):
        return self.shell(f"cat {path.name}")

    def create(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+{text}\n*** End Patch\n"
        return Call("apply_patch", patch)

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def remember(self, text):
        return Call("add", {"text": text}, "mcp__hmsync")


class Gemini(Program):
    host = program = "gemini"

    def set_up(self):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False},
        }
        self.write(".gemini/settings.json", settings)
        self.write(".gemini/trustedFolders.json", {str(self.folder): "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": self.api.url, "GEMINI_API_KEY": "stand-in"}

    def arguments(self, prompt, *options):
        return ["--model", "gemini-2.5-flash", "--yolo", *options, "-p", prompt]

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def create(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def remember(self, text):
        return Call("mcp_hmsync_add", {"text": text})


class OpenCode(Program):
    host = program = "opencode"

    def set_up(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.api.url}/v1", "apiKey": "stand-in"},
            "models": {"model": {"limit": {"context": 128_000, "output": 4_000}}},
        }
        settings = {"provider": {"stand-in": provider}, "model": "stand-in/model"}
        self.write(".config/opencode/opencode.json", settings)
        quiet = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
        # It would fetch its plugin types from npm.
        return {f"OPENCODE_DISABLE_{name}": "1" for name in quiet} | {"npm_config_offline": "true"}

    def arguments(self, prompt, *options):
        return ["run", *options, *prompt.split()]  # It puts quotes around a word with spaces.

    def read(self, path):
        return Call("read", {"filePath": str(path)})

    def create(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def delegate(self, task):
        return Call("task", {"description": "Look", "prompt": task, "subagent_type": "general"})

    def remember(self, text):
        return Call("hmsync_add", {"text": text})


class Pi(Program):
    host = program = "pi"

    def set_up(self):
        provider = {"baseUrl": f"{self.api.url}/v1", "api": "openai-completions", "apiKey": "none"}
        provider["models"] = [{"id": "model"}]
        self.write(".pi/agent/models.json", {"providers": {"stand-in": provider}})
        self.write(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def arguments(self, prompt, *options):
        return ["--model", "stand-in/model", *options, "-p", prompt]

    def read(self, path):
        return Call("read", {"path": path.name})

    def create(self, path, text):
        return Call("write", {"path": path.name, "content": text})

    def shell(self, command):
        return Call("bash", {"command": command})

    def remember(self, text):
        return Call("mcp__hmsync__add", {"text": text})


class Hermes(Program):
    host = program = "hermes"

    def set_up(self):
        settings = (
            f"model:\n  provider: custom\n  default: stand-in\n  base_url: {self.api.url}/v1\n"
            "  api_key: stand-in\n  context_length: 200000\n"
            "security:\n  tirith_enabled: false\n  allow_lazy_installs: false\n"
            "model_catalog:\n  enabled: false\nmcp_discovery_timeout: 30\n"
        )
        self.write(".hermes/config.yaml", settings)
        # It has no switch for its other look-ups, so they go to the stand-in, which refuses them.
        return {"HTTPS_PROXY": self.api.url, "NO_PROXY": "127.0.0.1"}

    def arguments(self, prompt, *options):
        return ["chat", "--quiet", *options, "--query", prompt]

    def read(self, path):
        return Call("read_file", {"path": str(path)})

    def create(self, path, text):
        return Call("write_file", {"path": str(path), "content": text})

    def shell(self, command):
        return Call("terminal", {"command": command})

    def remember(self, text):
        return Call("mcp__hmsync__add", {"text": text})
