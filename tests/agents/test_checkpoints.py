import json
import sys
from datetime import UTC, datetime

import pytest

from hmsync.agents.checkpoints import run_due_checkpoints
from hmsync.api.services.distilling import Distiller
from hmsync.api.services.handoffs import Handoffs
from tests.support.agents import SHOP

ACCOUNT = {"title": "Refunds", "handoff": "Stripe it is.", "statements": []}
WORK = [
    ("hi", "Hello."),
    ("Add refunds to the checkout service. We decided to use Stripe for refunds.", "Added."),
    (
        "I get this:\n```\nKeyError: 'refund_id'\n```",
        "The root cause was a stale schema cache. I fixed it by clearing the cache.",
    ),
    (
        "Run the whole suite",
        "test_partial_refund still fails with a rounding error.\n\n"
        "## Next steps\n- Round half to even in money.py\n- Document the endpoint",
    ),
]


def work(session, turns=WORK):
    for prompt, reply in turns:
        session.exchange(prompt, reply)


def section(briefing, heading):
    return briefing.partition(f"## {heading}")[2].split("\n## ")[0]


def test_every_few_exchanges_the_session_is_titled_mined_and_handed_off(claude, store):
    work(claude, WORK[:3])
    assert store.list(tags=["handoff"]) == []
    work(claude, WORK[3:])
    [handoff] = store.list(tags=["handoff"])
    assert (handoff.title, handoff.session) == ("Add refunds to the checkout service", "one")
    assert "Next: Round half to even in money.py; Document the endpoint" in handoff.text
    briefing = store.brief(SHOP)
    assert "Stripe for refunds" in section(briefing, "Decisions")
    assert "stale schema cache" in section(briefing, "Lessons")


def test_a_failing_test_is_open_until_it_passes(session, store):
    session.ask("Add refunds to the checkout service")
    session.use("Bash", "FAILED test_partial_refund", failed=True, command="pytest")
    session.answer("One test fails.")
    session.end()
    assert "test_partial_refund" in section(store.brief(SHOP), "Open errors")
    session.ask("Now the rounding")
    session.use("Bash", "3 passed", command="pytest")
    session.answer("It rounds half to even.")
    session.end()
    assert section(store.brief(SHOP), "Open errors") == ""
    [handoff] = store.list(tags=["handoff"])
    assert "Tests: passed" in handoff.text


def test_a_handoff_hides_no_exchange_from_search(claude, store):
    claude.exchange("Add refunds to the checkout service", "Done. Here. There. Use code R-17.")
    claude.end()
    assert any("R-17" in hit.memory.text for hit in store.search("refunds checkout service"))


def test_by_hand_and_again(claude, shop, store, cli, monkeypatch):
    assert "No exchanges" in cli("checkpoint").err
    work(claude, WORK[:2])
    monkeypatch.chdir(shop)
    first = cli("checkpoint", "--json").json
    assert [memory["kind"] for memory in first["extracted"]] == ["decision"]
    count = store.count(status="any")
    assert cli("checkpoint", "--json").json["handoff"]["id"] == first["handoff"]["id"]
    assert store.count(status="any") == count


def test_a_session_that_goes_quiet_gets_its_checkpoint(claude, open_store, clock, store):
    work(claude, WORK[:2])
    claude.prompt("And one more thing")
    assert run_due_checkpoints(store) == []
    clock.now = store.list()[0].at
    clock.advance(days=1)
    [checkpoint] = run_due_checkpoints(open_store(clock=clock))
    assert "And one more thing" in checkpoint.handoff.text


def test_an_agents_own_handoff_is_shown_beside_the_checkpoints(claude, store):
    Handoffs(store).hand_off("Stale plan", project=SHOP, branch=None, source="mcp")
    Handoffs(store).hand_off("Ask Ann about VAT", project=SHOP, branch=None, source="mcp")
    work(claude)
    shown = section(store.brief(SHOP), "Where the work stands")
    assert "Ask Ann" in shown and "Round half" in shown and "Stale" not in shown


def test_purging_an_exchange_takes_what_was_made_of_it(claude, store):
    work(claude)
    store.forget(store.list(kind="exchange")[0].id, purge=True)
    assert "test_partial_refund" not in repr(store.list(status="any"))


def test_an_interrupted_turn_is_stored_once_its_transcript_is_quiet(session, open_store, clock):
    session.ask("Add refunds to the checkout service")
    session.edit("refunds.py")
    clock.now = datetime.now(UTC)
    store = open_store(clock=clock)
    assert run_due_checkpoints(store) == []
    clock.advance(minutes=6)
    [checkpoint] = run_due_checkpoints(store)
    assert "did not finish" in checkpoint.handoff.text and "refunds.py" in checkpoint.handoff.text
    assert run_due_checkpoints(store) == []


@pytest.fixture
def model(home):
    def answering(answer):
        command = [sys.executable, "-c", f"print({json.dumps(answer)!r})"]
        home.mkdir(exist_ok=True)
        settings = f'[llm]\nprovider = "command"\ncommand = {json.dumps(command)}'
        (home / "settings.toml").write_text(settings)

    return answering


@pytest.mark.parametrize(
    ("answer", "title"),
    [(ACCOUNT, "Refunds"), ({"title": ""}, "Add refunds to the checkout service")],
)
def test_by_hand_a_language_model_writes_the_handoff_if_it_can(model, claude, cli, answer, title):
    model(answer)
    work(claude, WORK[1:2])
    checkpoint = cli("checkpoint", "--json").json
    assert checkpoint["title"] == title
    assert bool(checkpoint["notices"]) == (title != "Refunds")


def test_only_a_session_that_is_over_waits_for_the_model(model, claude, open_store):
    model(ACCOUNT)
    work(claude)
    distiller = Distiller(open_store())
    assert distiller.run_due() == []
    claude.end()
    assert [each.title for each in distiller.run_due()] == ["Refunds"]
