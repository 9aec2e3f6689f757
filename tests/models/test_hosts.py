"""How the hosts' programs are run. test_real_hosts.py shows that the real ones obey."""

import json
import threading
import tomllib
from pathlib import Path

import psutil
import pytest

from hmsync.lifecycle.errors import ModelFailed
from hmsync.lifecycle.llm.clients import ask, chosen_model
from hmsync.lifecycle.llm.processes import Interrupted, Limit
from hmsync.settings.lifecycle import HOST_PROVIDERS, LlmSettings
from tests.support.sync import eventually

each_host = pytest.mark.parametrize("host", HOST_PROVIDERS)
LEAVE_A_CHILD = """
    import subprocess, time
    child = subprocess.Popen([sys.executable, "-SIc", "import time; time.sleep(60)"])
    (here / "pids").write_text(f"{os.getpid()} {child.pid}")
"""


def call(hosts, host, prompt="Hello", **settings):
    ask(LlmSettings(provider=host, **settings), Limit(60), prompt)
    return hosts.calls[-1]


def have_ended(hosts):
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(is_running(int(pid)) for pid in (hosts.folder / "pids").read_text().split())


@each_host
def test_it_runs_in_an_empty_folder_with_our_hooks_silenced(host, hosts, monkeypatch):
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "open sesame")
    monkeypatch.setenv("CLAUDECODE", "1")
    made = call(hosts, host, '"See @notes.txt and $deploy"', model="small")
    assert made["listing"] == ([".gemini"] if host == "gemini" else [])
    assert not Path(made["folder"]).parent.exists()
    assert made["variables"]["HMSYNC_INSIDE_LLM"] == "1"
    assert {"HMSYNC_PASSPHRASE", "CLAUDECODE"}.isdisjoint(made["variables"])
    assert "--model=small" in made["arguments"] and "notes" not in str(made["arguments"])
    assert {"@", "$"}.isdisjoint(made["prompt"])
    assert json.loads(made["prompt"]) == "See @notes.txt and $deploy"


def test_claude_gets_no_tools_hooks_servers_or_transcript(hosts):
    made = call(hosts, "claude")
    guards = {"--tools=", "--safe-mode", "--strict-mcp-config", "--no-session-persistence"}
    assert guards <= set(made["arguments"])
    assert [json.loads(text) for text in made["files"].values()] == [{"disableAllHooks": True}]


def test_codex_gets_no_tools_hooks_servers_or_transcript(hosts, scratch_user):
    (scratch_user / ".codex").mkdir()
    (scratch_user / ".codex/config.toml").write_text('[mcp_servers."my notes"]\ncommand = "x"')
    made = call(hosts, "codex")
    lines = [each.removeprefix("--config=") for each in made["arguments"] if "--config=" in each]
    settings = tomllib.loads("\n".join(lines))
    assert {"--ephemeral", "--sandbox=read-only"} <= set(made["arguments"])
    assert settings["mcp_servers"] == {"my notes": {"enabled": False}} and settings["notify"] == []
    assert settings["features"]["hooks"] is settings["features"]["shell_tool"] is False
    [model] = json.loads(made["files"][settings["model_catalog_json"]])["models"]
    assert (model["slug"], model["tool_mode"]) == ("m", None)


def test_codex_is_not_run_if_its_servers_cannot_be_listed(hosts, scratch_user):
    (scratch_user / ".codex").mkdir()
    (scratch_user / ".codex/config.toml").write_text("[mcp_servers")
    with pytest.raises(ModelFailed, match="cannot be turned off"):
        call(hosts, "codex")
    assert hosts.calls == []


def test_gemini_gets_no_tools_hooks_or_servers_and_a_home_that_is_removed(hosts, scratch_user):
    (scratch_user / ".gemini").mkdir()
    for name in ("oauth_creds.json", "GEMINI.md"):
        (scratch_user / ".gemini" / name).write_text("{}")
    made = call(hosts, "gemini")
    home = Path(made["variables"]["GEMINI_CLI_HOME"]).resolve()
    assert [path for path in made["files"] if Path(path).parent == home / ".gemini"] == [
        str(home / ".gemini/oauth_creds.json")
    ]
    assert not home.exists()
    settings = json.loads(made["files"][f"{made['folder']}/.gemini/settings.json"])
    assert (settings["tools"]["core"], settings["hooksConfig"]["enabled"]) == ([], False)
    assert {"--extensions=none", "--allowed-mcp-server-names=none-at-all"} <= set(made["arguments"])


def test_it_never_starts_from_inside_a_models_call(hosts, monkeypatch):
    monkeypatch.setenv("HMSYNC_INSIDE_LLM", "1")
    with pytest.raises(ModelFailed, match="inside a model's call"):
        call(hosts, "claude")
    assert hosts.calls == []


def test_the_deadline_ends_the_whole_group(hosts):
    hosts.first(LEAVE_A_CHILD + "    time.sleep(60)")
    with pytest.raises(ModelFailed, match="within 2 s"):
        ask(LlmSettings(provider="claude"), Limit(2), "Hello")
    eventually(lambda: have_ended(hosts))


def test_an_answer_ends_the_whole_group(hosts):
    hosts.first(LEAVE_A_CHILD)
    call(hosts, "claude")
    eventually(lambda: have_ended(hosts))


def test_shutting_down_ends_the_whole_group(hosts):
    hosts.first(LEAVE_A_CHILD + "    (here / 'ready').touch(); time.sleep(60)")
    stop = threading.Event()
    threading.Thread(
        target=lambda: (eventually((hosts.folder / "ready").exists), stop.set())
    ).start()
    with pytest.raises(Interrupted):
        ask(LlmSettings(provider="claude"), Limit(60, stop), "Hello")
    eventually(lambda: have_ended(hosts))


@pytest.mark.parametrize(
    ("host", "script", "said"),
    [
        ("claude", """sys.exit(print('{"is_error": true, "result": "Limit hit"}'))""", "Limit hit"),
        ("claude", """sys.exit("error: unknown option '--safe-mode'")""", "unknown option"),
        (
            "codex",
            """sys.exit(print('{"type": "turn.failed", "error": {"message": "No quota"}}'))""",
            "No quota",
        ),
        ("gemini", """sys.exit('Warning\\n{"error": {"message": "Sign in"}}')""", "Sign in"),
        ("gemini", "sys.exit(41)", "status 41"),
        ("claude", "print('x' * 17_000_000)", "far more than an answer"),
    ],
)
def test_a_failure_is_reported_in_the_programs_words(host, script, said, hosts):
    hosts.first(script)
    with pytest.raises(ModelFailed, match=said):
        call(hosts, host)


@each_host
def test_sleep_asks_a_host_nothing(host):
    assert chosen_model(LlmSettings(provider=host)) is None
