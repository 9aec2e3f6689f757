"""Two sessions in each real host: the first is recorded, and the second is told of it."""

import json
import subprocess

import pytest

from hmsync.model.exchanges import turn_of
from tests.hosts import programs
from tests.hosts.model_api import ModelApi
from tests.support.agents import SHOP

pytestmark = pytest.mark.timeout(400)

RULE = "Never deploy on Fridays"
FACT = "Chargebacks go through the Marlin ledger service"
PROMPT = "Make refunds round to even"
REPLY = "The rates in rates.txt now make each refund round half to even."
CHECK = "sh check.sh"
SCRIPT = "test -f rates.txt || { echo 'RatesError: the rounding table is missing'; exit 3; }\n"


@pytest.fixture
def start(scratch_user, tmp_path, cli, store):
    shop = tmp_path / "shop"
    subprocess.run(["git", "init", "-q", "-b", "refunds", shop], check=True)
    subprocess.run(["git", "-C", shop, "remote", "add", "origin", f"https://{SHOP}"], check=True)
    (shop / "check.sh").write_text(SCRIPT)
    store.add(RULE, kind="rule", project=SHOP)

    def start(kind):
        host = kind(scratch_user, shop, api)
        assert cli("install", host.host).code == 0
        return host

    with ModelApi() as api:
        yield start
    log = store.home / "agents.log"
    assert not log.exists(), log.read_text()


def first_session(host):
    steps = [host.shell(CHECK), host.create(host.folder / "rates.txt", "half even")]
    return host.run(PROMPT, *steps, host.shell(CHECK), host.remember(FACT), REPLY)


def added(requests, step, text):
    """Whether the model was first given `text` after that step of the script."""
    before, after = (json.dumps(requests[n]).count(text) for n in (step, step + 1))
    return after > before


WITH_TOOL_CONTEXT = (
    *(programs.ClaudeCode, programs.Codex, programs.Gemini, programs.OpenCode, programs.Pi),
)


@pytest.mark.parametrize("kind", [*WITH_TOOL_CONTEXT, programs.Hermes])
def test_a_session_is_recorded_and_the_next_is_told(kind, start, store, cli):
    host = start(kind)
    assert json.dumps(first_session(host)[0]).count(RULE) == 1
    [exchange] = store.list(kind="exchange")
    turn = turn_of(exchange)
    assert (turn.prompt, turn.reply, turn.files) == (PROMPT, REPLY, ["rates.txt"])
    assert "the rounding table is missing" in exchange.text and "<hmsync-" not in exchange.text
    [session] = store.sessions(project=SHOP, branch="refunds")
    assert session.host == host.host and session.handoff
    assert [memory.project for memory in store.list(kind="note") if memory.text == FACT] == [SHOP]
    cli("install", host.host, "--import")
    assert store.list(kind="exchange") == [exchange]

    store.add("Invoices are numbered by the Osprey sequence", project=SHOP, kind="exchange")
    (host.folder / "rates.txt").unlink()
    steps = [host.shell(CHECK), host.create(host.folder / "rates.txt", "half up"), "Done."]
    requests = host.run("Are invoices numbered by a sequence?", *steps)
    assert "Osprey" in json.dumps(requests[0]) and PROMPT in json.dumps(requests[0])
    moments = [entry.moment for entry in store.shown()]
    assert "prompt" in moments
    if kind in WITH_TOOL_CONTEXT:
        assert "failure" in moments and added(requests, 0, "hmsync-context")


@pytest.mark.parametrize("kind", WITH_TOOL_CONTEXT)
def test_opening_a_file_tells_who_changed_it(kind, start):
    host = start(kind)
    first_session(host)
    host.run("Hello", "Hello.")  # The first session's handoff is no longer the latest.
    read = host.read(host.folder / "rates.txt")
    requests = host.run("Go on", read, read, "Done.")
    assert added(requests, 0, "round half to even") and not added(requests, 1, "hmsync-context")


@pytest.mark.parametrize("kind", [programs.ClaudeCode, programs.OpenCode])
def test_a_subagent_gets_the_rules_and_is_not_the_person(kind, start, store):
    host = start(kind)
    requests = host.run(PROMPT, host.delegate("Count the refunds"), "Three.", REPLY)
    assert RULE in json.dumps(requests[1]) and PROMPT not in json.dumps(requests[1])
    assert [turn_of(memory).prompt for memory in store.list(kind="exchange")] == [PROMPT]


def test_claude_codes_summary_reaches_the_handoff(start, store):
    host = start(programs.ClaudeCode)
    host.run(PROMPT, REPLY)
    summary = "<analysis>Thinking.</analysis>\n<summary>Only the Zloty is left to round.</summary>"
    host.run("/compact", summary, options=["--continue"])
    [session] = store.sessions()
    assert "Zloty" in session.handoff.text and "Thinking" not in session.handoff.text


@pytest.mark.parametrize("kind", [programs.ClaudeCode, programs.OpenCode, programs.Pi])
def test_a_resumed_session_has_one_briefing_and_what_was_recalled(kind, start, store):
    host = start(kind)
    store.add("Invoices are numbered by the Osprey sequence", project=SHOP, kind="exchange")
    store.add("The logo is green", project=SHOP, kind="exchange")  # The briefing has the latest.
    [first] = host.run("Are invoices numbered by a sequence?", "Yes.")
    [second] = host.run("Go on", "Done.", options=["--continue"])
    assert "Osprey" in json.dumps(second) and json.dumps(second).count(RULE) == 1
    if kind is programs.OpenCode:
        [system] = [message for message in first["messages"] if message["role"] == "system"]
        assert RULE in system["content"] and "Osprey" not in system["content"]


@pytest.mark.parametrize("kind", [programs.OpenCode, programs.Pi])
def test_a_plugin_passes_on_the_summary_of_a_full_context(kind, start, store):
    host = start(kind)
    host.run(PROMPT, "Started.")
    host.api.aside, host.api.prompt_tokens = "Only the Zloty is left to round.", [190_000]
    host.run("Go on with the refunds", REPLY, options=["--continue"])
    [session] = store.sessions()
    assert "Zloty" in session.handoff.text
    exchanges = store.list(kind="exchange")
    assert len(exchanges) == 2 and not any("Zloty" in memory.text for memory in exchanges)


def test_hermes_passes_the_passphrase_on(start, cli, store, scratch_user, monkeypatch):
    host = start(programs.Hermes)
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "correct horse")
    assert cli("move-key", "passphrase").code == 0
    host.environment |= {"HMSYNC_PASSPHRASE": "correct horse"}
    host.run(PROMPT, host.remember(FACT), REPLY)
    assert {memory.project for memory in store.list(kind=("note", "exchange"))} == {SHOP}
    assert [memory.text for memory in store.list(source="mcp")] == [FACT]
    assert "correct horse" not in (scratch_user / ".hermes/config.yaml").read_text()
