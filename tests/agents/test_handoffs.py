import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync.api.services.handoffs import Handoffs
from hmsync.lifecycle.handoffs.text import handoff_text
from hmsync.lifecycle.handoffs.titles import title_for
from hmsync.model.exchanges import Commit, Failure, Turn
from tests.support.agents import SHOP, ClaudeSession, switch

COMMITTED = Turn("commit", "Done.", commits=[Commit("41249ec", "fix: round refunds to even")])
SUMMARY = """1. Primary Request and Intent:
   Many things, at length.

7. Pending Tasks:
   - Document the refund webhook

8. Current Work:
   The ledger migration is half applied.
"""


def handoffs(store):
    return {memory.meta.get("branch"): memory for memory in store.list(tags=["handoff"])}


@pytest.mark.parametrize(
    ("turns", "title"),
    [
        ([Turn("hi"), Turn("ok, can you add refunds to checkout?")], "Add refunds to checkout"),
        ([Turn(plan="# Plan: Retry webhooks\n\nFirst this."), Turn("push it")], "Retry webhooks"),
        ([Turn("Why are refunds a cent short?"), COMMITTED], "Round refunds to even"),
        ([Turn("Why are refunds a cent short?")], "Why are refunds a cent short?"),
        (
            [
                Turn(
                    "Does this apply to coupons too?",
                    "Yes. I've added sales tax to `Coupon.total`.",
                    files=["a"],
                )
            ],
            "Added sales tax to `Coupon.total`",
        ),
        (
            [
                Turn("Do you have access to the tracker?", "Yes."),
                Turn("go", "Done.\n\n**Removed (never used anywhere):**", files=["a"]),
                Turn("yes", remarks=["I'll add backoff to the webhook sender."], files=["a", "b"]),
            ],
            "Add backoff to the webhook sender",
        ),
        ([Turn("Coupons pile up, let's delete expired coupons")], "Delete expired coupons"),
        ([Turn("fix the tests", files=["src/cart.py"]), Turn("push it")], "Changes to cart.py"),
        ([Turn("push it", "Pushed.")], "Work on refunds"),
        ([Turn("给结账服务加上退款")], "给结账服务加上退款"),
    ],
)
def test_a_title_names_the_work(turns, title):
    assert title_for(turns, "refunds") == title


def test_what_a_handoff_says():
    failure = Failure("pytest", "AssertionError: 9.99 != 10.00")
    turns = [
        Turn(
            "Add refunds to checkout\n\nUse tabs", "Done.", files=["src/cart.py"], tests_passed=True
        ),
        COMMITTED,
        Turn(
            "Handle partial refunds",
            "All done. Partial refunds now split the tax.\n\n## Next steps\n- Round the tax",
            files=["src/tax.py", "README.md"],
            failures=[failure],
            tests_passed=False,
        ),
        Turn("push it", "Pushed. Shall I open a draft against staging?"),
    ]
    assert handoff_text(turns).splitlines() == [
        "Goal: Add refunds to checkout",
        "Last change: Partial refunds now split the tax.",
        "Last request: push it",
        "Outcome: Pushed.",
        "Next: the agent asked “Shall I open a draft against staging?”; Round the tax",
        "Tests: failed (`pytest`: AssertionError: 9.99 != 10.00)",
        "Commits: 41249ec fix: round refunds to even; files have changed since",
        "Files: src/{tax.py, cart.py}, README.md",
    ]


@pytest.mark.parametrize(
    ("reply", "lines"),
    [
        (
            "All tests pass. I added these:\n- `test_cents` - checks that cents round to even",
            ["Outcome: All tests pass."],
        ),
        (
            "Done.\n\n**Changes:**\n1. `tax.py` - Added a rate for Quebec\n   - see line 3",
            ["Outcome: Added a rate for Quebec"],
        ),
        (
            "Based on the notes, the ledger migration is applied. Let me check the indexes:",
            ["Outcome: the ledger migration is applied. The agent was about to check the indexes."],
        ),
        (
            "Refunds round to even cents, which covers:\n- tax\n\nHowever, two tests still fail.",
            ["Outcome: Refunds round to even cents. However, two tests still fail."],
        ),
        (
            "Refunds send an idempotency key.\n\nStill to do: the same for chargebacks.",
            ["Outcome: Refunds send an idempotency key.", "Next: the same for chargebacks"],
        ),
        (
            "1. Merge locally\n2. Open a draft\n\nWhich one?",
            ["Next: the agent asked “Which one? (Merge locally / Open a draft)”"],
        ),
    ],
)
def test_the_outcome_is_what_the_agent_states(reply, lines):
    assert handoff_text([Turn("Add refunds", reply)]).splitlines()[1:] == lines


def test_a_pass_does_not_hide_another_suites_failure():
    failures = [Failure("make lint && make test-browser 2>&1", "2 failed")]
    turn = Turn("Go", commands=["make test"], failures=failures, tests_passed=True)
    assert handoff_text([turn]).endswith(
        "Tests: passed (`make test`); `make test-browser` failed earlier, and was not seen to pass"
    )


PIECES = ["```", "\n", "- ", "1. ", "# ", "**", "Let me ", "add tax", ":", "?", ". ", "`", "/pr "]
TEXT = st.lists(st.sampled_from(PIECES), max_size=5).map(lambda pieces: "".join(pieces).strip())


@given(TEXT, TEXT, TEXT)
def test_any_turn_gives_a_title_and_a_text(prompt, reply, plan):
    turns = [Turn(prompt, reply, plan=plan)]
    assert title_for(turns, None).strip() and handoff_text(turns).strip()


def test_a_handoff_stays_short_whatever_the_turns_hold():
    words = "refund ledger webhook " * 3_000
    files = [f"src/module{number}.py" for number in range(200)]
    commits = [Commit(f"{number:07}", f"{number} {words[:190]}") for number in range(20)]
    turns = [Turn(words, words, files=files, commits=commits) for _ in range(50)]
    assert len(handoff_text(turns)) < 1_500


def test_each_branch_has_its_own_even_while_the_session_is_open(session, shop, store):
    session.branch = "refunds"
    session.exchange("Add refunds to checkout", "Added.", changing=["refunds.py"])
    session.branch = "coupons"
    session.exchange("Expire unused coupons", "They expire.", changing=["coupons.py"])
    switch(shop, "refunds")
    briefing = ClaudeSession(shop, id="two").start()
    assert "refunds.py" in briefing.partition("## Where the work stands")[2].partition("##")[0]
    session.exchange("Mail their owners", "Mailed.", changing=["mail.py"])
    session.end()
    assert {branch: (m.title, m.meta["files"]) for branch, m in handoffs(store).items()} == {
        "refunds": ("Add refunds to checkout", ["refunds.py"]),
        "coupons": ("Expire unused coupons", ["mail.py", "coupons.py"]),
    }


def test_a_branch_made_for_the_work_so_far_keeps_its_goal(session, store):
    session.exchange("Add refunds to checkout", "Added.", changing=["refunds.py"])
    session.branch = "refunds"
    session.exchange("commit it on a new branch", "Committed.")
    session.end()
    assert handoffs(store)["refunds"].title == "Add refunds to checkout"


def test_the_hosts_title_and_summary_are_used_and_last(session, store):
    session.ask("Add refunds to checkout", session_title="Refund ledger")
    session.answer("Started.")
    session.raw("PostCompact", compact_summary=SUMMARY)
    session.exchange("go on", "Applied.")
    session.end()
    [handoff] = store.list(tags=["handoff"])
    assert handoff.title == "Refund ledger"
    assert "half applied. Pending: Document the refund webhook" in handoff.text
    assert "Many things" not in handoff.text and "Applied." in handoff.text


def test_a_models_account_stays_until_the_session_goes_on(session, store):
    session.exchange("Add refunds to checkout", "Added.", changing=["refunds.py"])
    written = Handoffs(store).write("one", "Refunds", "The webhook is left.", by_model=True)
    assert written.text.startswith("The webhook is left.\n") and "refunds.py" in written.text
    assert Handoffs(store).write("one", "The host's title").id == written.id
    session.exchange("Write the webhook", "Written.")
    session.end()
    assert "Written." in handoffs(store)["main"].text


def test_an_agents_own_handoff_replaces_only_its_branchs(store):
    for text, branch in (("Stale", "refunds"), ("Coupons", "coupons"), ("Fresh", "refunds")):
        Handoffs(store).hand_off(text, project=SHOP, branch=branch, source="mcp")
    assert sorted(memory.text for memory in store.list()) == ["Coupons", "Fresh"]


def test_an_old_exchange_with_terminal_colours_gets_a_handoff(store):
    store.add("User: Fix the \x1b[31mred\x1b[0m refund banner", kind="exchange", session="old")
    handoff = Handoffs(store).write("old")
    assert "refund banner" in handoff.title and "\x1b" not in handoff.title + handoff.text
