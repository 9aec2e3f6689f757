from tests.support.model_api import ModelApi, completion, in_turn


def test_sleep_wake_and_undo(cli):
    old = cli("add", "The API listens on port 80.", "--json").json
    cli("add", "The API listens on port 81.")
    assert "would have superseded 1" in cli("sleep", "--dry-run").out
    assert cli("sleep", "--light", "--json").json["mode"] == "light"
    assert cli("sleep", "--json").json["mode"] == "deep"
    [change] = cli("wake", "--json").json["changes"]
    assert change["id"] in cli("wake").out
    assert "undone" in cli("undo", change["id"]).out
    assert cli("show", old["id"], "--json").json["status"] == "active"


def test_doubts_and_corrections(cli):
    old = cli("add", "The API is on port 80 and needs a \x1b[31m cert.", "--json").json
    new = cli("add", "The API moved to port 81.", "--json").json
    assert [candidate["id"] for candidate in new["candidates"]] == [old["id"]]
    assert "hmsync sleep doubts" in cli("sleep").out
    [doubt] = cli("doubts", "--json").json
    assert doubt["id"] in cli("doubts").out and "\x1b" not in cli("doubts").out
    assert cli("settle", doubt["id"]).code != 0
    assert cli("settle", doubt["id"], "--keep-both").out == "Kept both.\n"
    assert cli("supersede", old["id"], new["id"], "--json").json["superseded_by"] == new["id"]
    assert cli("invalidate", new["id"], "--json").json["status"] == "superseded"


def test_retention_and_review(cli):
    fact = cli("add", "Herons fish.", "--kind", "fact", "--json").json
    assert "In the archive from" in cli("retention", fact["id"], "--days", 365).out
    assert cli("review", "--json").json == []
    assert cli("review", fact["id"], "easy", "--json").json["id"] == fact["id"]


def test_skills(cli):
    cli("skill", "save", "Cut a release", "make test", "git tag")
    assert "worked 1 of 1" in cli("skill", "record", "cut a release", "success").out
    assert "2. git tag" in cli("skill", "match", "release").out
    assert cli("skill", "list", "--json").json[0]["successes"] == 1


def test_working_memory_lasts_between_commands(cli):
    signal = cli("working", "sense", "red build", "--session", "s", "--json").json
    cli("working", "hold", "fix refunds", "--session", "s")
    assert cli("working", "rehearse", signal["id"][:8], "--json").json["layer"] == 1
    assert "fix refunds" in cli("working", "list").out
    assert cli("search", "refunds", "--json").json[0]["layer"] == 1
    cli("working", "release", "--session", "s")
    assert len(cli("list", "--json").json) == 2


def test_policies_and_insights(cli):
    assert cli("policy", "set", "sleep.merge", "off").out == "sleep.merge = false\n"
    assert cli("policy", "reset", "sleep.merge", "--json").json["value"] is True
    assert "coding" in cli("policy", "list").out
    assert "one of coding, chat, research" in cli("policy", "set", "preset", "x").err
    cli("add", "Saw a heron."), cli("search", "heron")
    assert "Saw a heron. (1 time)" in cli("insights").out


def test_checking_the_language_model(cli, scratch_user):
    assert cli("llm", "check", "--json").json == {"provider": "off", "working": False}
    answer = completion('{"title": "Backup", "importance": 0.5}')
    with ModelApi(in_turn(answer, (401, {}, {}))) as server:
        settings = f'[llm]\nprovider = "ollama"\nmodel = "m"\nurl = "{server.url}"'
        (scratch_user / "hmsync" / "settings.toml").write_text(settings)
        assert cli("llm", "check", "--json").json["working"]
        failed = cli("llm", "check")
    assert failed.code != 0 and "HTTP 401" in failed.err
