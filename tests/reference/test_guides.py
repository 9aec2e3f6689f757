"""Runs the commands of the guides from top to bottom, as a newcomer would type them."""

import re
import shlex

import pytest

from tests.support.agents import checkout
from tests.support.commands import hmsync
from tests.support.manual import blocks
from tests.support.relay import ThreadRelay

ASK_FIRST = ("project link", "space set", "member remove")
PRINTED = {"CODE": r"hms1-\S+", "ID": r"^[0-9a-f]{8}"}


@pytest.fixture
def follow(scratch_user, tmp_path, monkeypatch):
    """A block that starts with a name in a comment runs in that person's home."""
    monkeypatch.chdir(checkout(tmp_path / "shop"))
    monkeypatch.setenv("PATH", "")

    def follow(page, words):
        outputs = {}
        for block in blocks(page, "sh"):
            person = re.match(r"(?:# (\w+))?", block)[1] or "first"
            for line in re.findall(r"^hmsync (?!ui\b)(.*)", block, re.M):
                typed = shlex.split(line.replace("~", scratch_user.as_posix()), comments=True)
                typed = [words.get(word, word) for word in typed]
                typed += ["--yes"] if line.startswith(ASK_FIRST) else []
                outcome = hmsync(*typed, home=scratch_user / person)
                assert outcome.code == 0, f"{line}: {outcome.err}"
                outputs[line.partition("  #")[0].strip()] = outcome.out
                for word, pattern in PRINTED.items():
                    if found := re.search(pattern, outcome.out):
                        words[word] = found[0]
        return outputs

    return follow


def test_the_guide_for_one_person(real_model, follow, scratch_user):
    (scratch_user / "Dropbox").mkdir()
    outputs = follow("docs/quick-start.md", {})
    assert "Postgres" in outputs['search "which database do we use?"'].splitlines()[0]
    assert "Fridays" in outputs['search "can I ship at the end of the week?"'].splitlines()[0]
    assert "2 devices" in outputs["status"]


def test_the_guide_for_a_team(follow, tmp_path):
    with ThreadRelay(tmp_path / "relay") as relay:
        words = {"http://127.0.0.1:8750": relay.url, "TOKEN": relay.token}
        outputs = follow("docs/teams.md", words)
    assert "by Dana" in outputs["proposal list"]
    assert "Refunds need a second approver" in (tmp_path / "shop/AGENTS.md").read_text()
