"""Runs the commands of docs/ci.md as written, but for the one that installs hmsync."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.agents import SHOP, checkout
from tests.support.commands import hmsync
from tests.support.paths import CHECKOUT

RULE = "Deploy only from the release branch"


def recipe(language):
    page = (CHECKOUT / "docs/ci.md").read_text(encoding="utf-8")
    [text] = re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)
    return text


@pytest.fixture
def shell(lead, tmp_path, monkeypatch):
    """Runs a line in a linked repository, as a user who has nothing but these variables."""
    monkeypatch.chdir(checkout(tmp_path / "shop"))
    lead.sync()
    assert hmsync("project", "link", "--space", "acme", "--yes", home=lead.home).code == 0
    assert hmsync("project", "write-rules", home=lead.home).code == 0
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    (tmp_path / "runner").mkdir()

    def shell(line, variables, input=""):
        environment = {"PATH": path, "HOME": str(tmp_path / "runner"), **variables}
        done = subprocess.run(
            ["sh", "-ec", line], env=environment, input=input, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return shell


def test_the_github_workflow(lead, key, shell, tmp_path):
    [job] = YAML(typ="safe").load(recipe("yaml"))["jobs"].values()
    secrets = {"${{ secrets.HMSYNC_ACCESS_KEY }}": key}
    variables = {name: secrets[value] for name, value in job["env"].items()}
    variables |= {"CI": "true", "RUNNER_TEMP": str(tmp_path), "GITHUB_REF_NAME": "v2.1"}
    for step in job["steps"]:
        if step.get("run", "").startswith("hmsync "):
            shell(step["run"], variables)
    assert RULE in (tmp_path / "briefing.md").read_text()
    lead.sync()
    [release] = lead.list(kind="milestone")
    assert (release.text, release.project, release.author) == ("Released v2.1", SHOP, "ci")


def test_the_dev_container(lead, key, shell, tmp_path):
    container = json.loads(recipe("json"))
    local = {"${localEnv:HMSYNC_TEAM_KEY}": key}
    variables = {name: local[value] for name, value in container["remoteEnv"].items()}
    shell(container["postCreateCommand"], variables)
    shell(container["postStartCommand"], variables)
    settings = (tmp_path / "runner/.claude/settings.json").read_text()
    [hook] = json.loads(settings)["hooks"]["SessionStart"][0]["hooks"]
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(Path.cwd())}
    line = shlex.join([hook["command"], *hook["args"]]) if "args" in hook else hook["command"]
    assert RULE in shell(line, variables, json.dumps(event))
    assert key not in settings + (tmp_path / "runner/.claude.json").read_text()
