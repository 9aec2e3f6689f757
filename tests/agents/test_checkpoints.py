import json
import sys

import pytest

from hmsync.agents.checkpoints import run_due_checkpoints, write_handoff
from tests.support.agents import SHOP

WORK = [
    ("hi", "Hello."),
    ("Add refunds to the checkout service", "We decided to use Stripe for refunds."),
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
    assert "test_partial_refund" in section(briefing, "Open errors")
    assert "refund_id" not in section(briefing, "Open errors")
    assert store.search("KeyError refund_id", kind="error")[0].memory.tags == ["resolved"]


def test_a_later_fix_closes_the_error_and_replaces_the_handoff(claude, store):
    work(claude)
    claude.exchange("Fix the typo in the footer", "Fixed the typo.")
    claude.end()
    assert "test_partial_refund" in section(store.brief(SHOP), "Open errors")
    claude.exchange("Now the rounding", "Fixed: test_partial_refund now passes.")
    claude.end()
    assert section(store.brief(SHOP), "Open errors") == ""
    [handoff] = store.list(tags=["handoff"])
    assert "now passes" in handoff.text


@pytest.mark.parametrize(
    ("prompt", "reply", "still_open"),
    [
        ("psycopg.errors.UndefinedColumn: no vat", "Looking.", "psycopg.errors.UndefinedColumn"),
        ("The export is broken", "I changed the query, and all tests pass.", None),
        ("The export is broken", "I have not fixed it yet.", "The export is broken"),
        ("Add retries", "If the upload fails with a timeout, it retries.", None),
        ("Add retries", "Fixed the typo. The build fails with exit 137.", "The build fails"),
        ("Add retries", "The build failed with exit 137. I fixed that.", None),
    ],
)
def test_what_counts_as_an_open_error(claude, store, prompt, reply, still_open):
    claude.exchange(prompt, reply)
    claude.end()
    shown = section(store.brief(SHOP), "Open errors")
    assert still_open in shown if still_open else shown == ""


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
    write_handoff(store, "Stale plan", SHOP, "mcp")
    write_handoff(store, "Ask Ann about VAT", SHOP, "mcp")
    work(claude)
    shown = section(store.brief(SHOP), "Last handoff")
    assert "Ask Ann" in shown and "Round half" in shown and "Stale" not in shown


def test_purging_an_exchange_takes_what_was_made_of_it(claude, store):
    work(claude)
    store.forget(store.list(kind="exchange")[0].id, purge=True)
    assert "test_partial_refund" not in repr(store.list(status="any"))


@pytest.mark.parametrize(
    ("answer", "title"),
    [
        ({"title": "Refunds", "handoff": "Stripe it is.", "findings": []}, "Refunds"),
        ({"title": "", "findings": []}, "Add refunds to the checkout service"),
    ],
)
def test_a_language_model_writes_the_handoff_if_it_can(claude, home, cli, answer, title):
    work(claude, WORK[1:2])
    command = [sys.executable, "-c", f"print({json.dumps(answer)!r})"]
    (home / "settings.toml").write_text(
        f'[llm]\nprovider = "command"\ncommand = {json.dumps(command)}'
    )
    checkpoint = cli("checkpoint", "--json").json
    assert checkpoint["title"] == title
    assert bool(checkpoint["notices"]) == (title != "Refunds")
