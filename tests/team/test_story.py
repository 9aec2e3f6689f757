"""A team's day, from linking a repository to revoking CI's key, through the command line."""

import os
from unittest.mock import patch

import pytest

from tests.support.agents import ClaudeSession, checkout

RULE = "Never run database migrations on a Friday."
LESSON = "The integration tests need Postgres 16."


@pytest.fixture
def run(cli, scratch_user):
    def run(who, *arguments):
        return cli(*arguments, "--json", home=scratch_user / who).json

    return run


def test_a_rule_goes_from_a_session_to_the_team_and_its_ci(
    run, cli, relay, scratch_user, tmp_path, monkeypatch
):
    shop = checkout(tmp_path / "shop")
    monkeypatch.chdir(shop)
    run("lead", "connect", "--relay", relay.url, "--token", relay.token, "--name", "Lea")
    run("lead", "space", "create", "acme")
    run("lead", "project", "link", "--space", "acme", "--yes")
    for who, role in (("Wes", "writer"), ("Tia", "reader")):
        code = run("lead", "invite", "--space", "acme", "--role", role)["code"]
        run(who, "connect", "--code", code, "--name", who)
        run(who, "project", "link", "--yes")

    def briefing(who, id):
        run(who, "sync")  # A hook waits only 300 ms for the relay, which a busy machine exceeds.
        return ClaudeSession(shop, id=id, home=scratch_user / who).start()

    session = ClaudeSession(shop, home=scratch_user / "Wes")
    session.start()
    session.exchange(f"From now on: {RULE} Add the index next week.", "Understood.")
    session.exchange("My landlord is visiting, so keep it short.", "Will do.")
    session.end()
    assert RULE in briefing("Wes", "two") and RULE not in briefing("Tia", "three")

    run("lead", "sync")
    [waiting] = run("lead", "proposal", "list")
    assert RULE in waiting["quote"] and waiting["author"] == "Wes"
    run("lead", "proposal", "accept", waiting["id"])
    run("lead", "sync")
    told = briefing("Tia", "four")
    assert RULE in told and "landlord" not in told and "index" not in told
    rules = briefing("Wes", "five").partition("## Rules")[2].partition("\n## ")[0]
    assert rules.count(RULE) == 1 and "in acme" in rules

    flags = ("--space", "acme", "--role", "writer", "--name", "ci")
    key = run("lead", "access-key", "create", *flags)["key"]
    with patch.dict(os.environ, HMSYNC_ACCESS_KEY=key):
        assert RULE in ClaudeSession(shop, id="job", home=scratch_user / "job").start()
        run("job", "add", LESSON, "--kind", "lesson", "--project", ".")
    assert LESSON in briefing("Tia", "six")

    run("lead", "access-key", "revoke", "ci", "--space", "acme", "--yes")
    with patch.dict(os.environ, HMSYNC_ACCESS_KEY=key):
        refused = cli("brief", home=scratch_user / "next job")
    assert (refused.code, refused.out) == (1, "") and "revoked" in refused.err

    log = run("lead", "space", "log", "acme")
    done = {(event["author"], event["action"]) for event in log}
    assert {("Wes", "proposed"), ("Lea", "approved"), ("ci", "added"), ("Lea", "removed")} <= done
