import os
import re

import pytest

from hmsync.api.services.agent_context import AgentContext, Place
from hmsync.api.services.places import Location
from hmsync.model.exchanges import Failure
from hmsync.recall.blocks import estimate_tokens
from tests.support.work import SHOP, hand_over, work

HERE = Place("now", SHOP, "main")
PORT_IN_USE = "Error: listen tcp 127.0.0.1:{}: bind: address already in use (/tmp/{}/run.sock)"


@pytest.fixture
def store(open_store, clock):
    return open_store(clock=clock)


@pytest.fixture
def context(store):
    return AgentContext(store)


def entries(text):
    return re.findall(r"^- \[.*?\] (.*)", text, re.MULTILINE)


def test_opening_a_file_tells_who_changed_it_and_why(store, context, clock):
    for n in range(4):
        reply = f"Done.\n\nTotals in cart.py now round half up, as rule {n} asks."
        turn = work(store, f"s{n}", "go on", reply, files=["src/cart.py", "src/tax.py"])
        hand_over(store, turn, f"Rounding {n}", "Nothing is left.")
        clock.advance(hours=1)
    store.add("src/cart.py must not import the ORM", kind="rule", project=SHOP)
    work(store, "now", "My own change", files=["src/cart.py"])
    work(store, "blog", "Another project's", files=["src/cart.py"], project="blog")

    assert entries(context.on_file(HERE, "src/cart.py")) == [
        "src/cart.py must not import the ORM",
        *(
            f"Changed cart.py on main for “Rounding {n}”. "
            f"Totals in cart.py now round half up, as rule {n} asks."
            for n in (3, 2, 1)
        ),
    ]
    assert context.on_file(HERE, "src/cart.py") == context.on_file(HERE, "src/tax.py") == ""
    assert context.on_file(HERE._replace(session="next"), "lib/cart.py") == ""


def test_a_note_tells_of_the_change_that_was_explained(store, context, clock):
    reason = "Totals in cart.py now round half up."
    work(store, "s1", "Round the totals", reason, files=["cart.py"])
    clock.advance(minutes=5)
    last = work(store, "s1", "fix lint", "All tests pass.", files=["cart.py"])
    hand_over(store, last, "Rounding", "Nothing is left.")
    last = work(store, "s2", "yes, let's give that a try", "Lint passes now.", files=["tax.py"])
    hand_over(store, last, "VAT", "Nothing is left.")
    assert entries(context.on_file(HERE, "cart.py") + context.on_file(HERE, "tax.py")) == [
        f"Changed cart.py on main for “Rounding”. {reason}",
        "Changed tax.py on main for “VAT”.",
    ]


def test_a_failure_is_answered_with_what_fixed_it(store, context):
    failed = Failure("make serve", PORT_IN_USE.format(8080, "a1b2c3d4e5"), "make stop serve")
    reply = "It is up. The address was held by an old server."
    work(store, "s1", "Start the shop", reply, failures=[failed])
    work(store, "s2", "Start it", failures=[Failure("make serve", failed.error)])

    assert context.on_failure(HERE, "Error: no rule to make target") == ""
    assert context.on_failure(HERE, "1") == ""
    told = context.on_failure(HERE, PORT_IN_USE.format(9090, "ffee0011"))
    assert entries(told) == ["The same error came up before. Then this worked: make stop serve"]
    assert "held by an old server" in told
    assert context.on_failure(HERE, failed.error) == ""


def test_a_failure_is_answered_with_a_lesson_that_quotes_it(store, context):
    text = 'On "address already in use", run `make stop` first'
    store.add(text, kind="lesson", project=SHOP)
    store.add("The office address is in the footer, which is already in use", project=SHOP)
    assert entries(context.on_failure(HERE, PORT_IN_USE.format(1, "x"))) == [text]


def test_each_subagent_gets_the_rules_alone(store, context):
    store.add("Never deploy on Fridays", kind="rule", project=SHOP)
    store.add("Orders use Postgres", kind="decision", project=SHOP)
    context.at_start(HERE)
    for _ in range(2):
        assert entries(context.for_subagent(HERE)) == ["Never deploy on Fridays"]


@pytest.mark.parametrize(
    ("host", "agent_type", "is_given"),
    [
        ("claude-code", "general-purpose", False),
        ("claude-code", "Explore", True),
        ("opencode", "", False),
        ("codex", "worker", True),
    ],
)
def test_a_subagent_is_not_given_what_it_loads(
    store, context, tmp_path, host, agent_type, is_given
):
    (tmp_path / "CLAUDE.md").write_text("- Never deploy on Fridays.\n")
    for rule in ("Never deploy on Fridays", "Use tabs"):
        store.add(rule, kind="rule", project=SHOP)
    text = context.for_subagent(HERE._replace(host=host, root=tmp_path), agent_type)
    assert "Use tabs" in text
    assert ("Fridays" in text) == is_given


def test_a_memory_shows_once_until_the_session_is_compacted(store, context):
    store.add("Refunds go through the ledger in src/refund.py", kind="rule", project=SHOP)
    work(store, "now", "Speed up refunds", files=["src/refund.py"])
    assert "ledger" in context.on_file(HERE, "src/refund.py")
    assert context.at_prompt(HERE, "How do refunds go through the ledger?") == ""
    assert context.at_start(HERE, resumed=True) == ""
    context.after_compaction(HERE)
    assert len(entries(context.on_file(HERE, "src/refund.py"))) == 2


def test_an_exchange_that_a_note_named_still_answers_a_prompt_and_a_failure(store, context):
    failed = Failure("make serve", PORT_IN_USE.format(8080, "a1b2c3d4e5"), "make stop serve")
    reply = "The cart rounds its totals.\nCoupons are applied before the tax."
    work(store, "s1", "Rework the totals", reply, files=["cart.py"], failures=[failed])
    question = "Why are coupons applied before tax?"
    assert "Coupons" not in context.on_file(HERE, "cart.py")
    assert "Coupons are applied before the tax." in context.at_prompt(HERE, question)
    assert "make stop serve" in context.on_failure(HERE, failed.error)
    assert context.at_prompt(HERE, question) == context.on_failure(HERE, failed.error) == ""


def test_a_session_that_is_not_recorded_has_only_one_first_prompt(store, context):
    work(store, "a", "Stop the nightly warehouse export from timing out")
    work(store, "b", "Translate the coupon banner into Finnish")
    follow_up = "and the banner too?"
    assert "Translate" in context.at_prompt(HERE._replace(session="new"), follow_up)
    assert "Stop" in context.at_prompt(HERE, "why was the warehouse export timing out?")
    assert context.at_prompt(HERE, follow_up) == ""


def test_a_file_whose_name_is_not_unicode_gets_no_note(context, tmp_path):
    path = Location(SHOP, tmp_path, "main").relative(os.fsdecode(b"caf\xe9.py"))
    assert (path, context.on_file(HERE, path)) == ("caf\ufffd.py", "")


def test_all_moments_draw_on_one_budget(scratch_user, open_store):
    (scratch_user / "hmsync").mkdir()
    (scratch_user / "hmsync" / "settings.toml").write_text("[agents]\nsession_tokens = 400\n")
    store = open_store()
    for n in range(30):
        work(store, f"s{n}", f"Rework part {n} of the checkout", files=[f"part{n}.py"])
    notes = [AgentContext(store).on_file(HERE, f"part{n}.py") for n in range(30)]
    assert notes[0] and not notes[-1]
    assert 200 < sum(map(estimate_tokens, notes)) <= 400


def test_questions_about_the_work_itself_are_answered(store, context, clock):
    hand_over(store, work(store, "s1", "VAT", branch="vat"), "VAT in the cart", "Left: rounding.")
    clock.advance(days=1)
    hand_over(store, work(store, "s2", "Refunds"), "Refunds", "Nothing is left.")
    clock.advance(days=1)
    assert entries(context.at_prompt(HERE, "What did I do yesterday?")) == ["Refunds (main)"]
    left = context.at_prompt(HERE._replace(branch="vat"), "where did I leave this branch?")
    assert entries(left) == ["VAT in the cart: Left: rounding."]
    other = HERE._replace(session="other")
    assert "Refunds" not in context.at_prompt(other, "What did I do to nginx yesterday?")


def test_an_entry_says_when_its_file_has_changed_or_gone(open_store, tmp_path):
    (file := tmp_path / "cart.py").write_text("")
    store = open_store()
    meta = {"files": ["cart.py", "x" * 280]}  # No file can have the second name.
    lesson = store.add("Coupons stack wrongly", kind="lesson", project=SHOP, meta=meta)

    def recalled(session):
        place = Place(session, SHOP, root=tmp_path)
        return entries(AgentContext(store).at_prompt(place, "Why do coupons stack wrongly?"))

    assert recalled("a") == [lesson.text]
    os.utime(file, (0, lesson.at.timestamp() + 600))
    assert recalled("b") == [f"(since then: cart.py changed) {lesson.text}"]
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "description").write_text("")
    os.utime(tmp_path / ".git" / "description", (0, lesson.at.timestamp() + 599))
    assert recalled("a clone") == [lesson.text]
    file.unlink()
    assert recalled("c") == [f"(since then: cart.py is gone) {lesson.text}"]


def test_another_projects_file_is_not_called_gone(store, context, tmp_path):
    work(store, "blog", "Tune it", files=["etc/nginx.conf"], project="blog")
    text = "The proxy is set up in etc/nginx.conf"
    store.add(text, kind="decision", project=SHOP)
    assert entries(context.at_start(HERE._replace(root=tmp_path))) == [text]


def test_a_files_name_is_looked_for_within_the_project(store):
    work(store, "blog", "Add a cart", files=["cart.py"], project="blog")
    turn = work(store, "s1", "Add VAT", files=["src/cart.py"])
    assert [memory.id for memory in store.why("cart.py", project=SHOP)] == [turn.id]


def test_what_was_shown_can_be_read_and_marked(open_store, cli):
    store = open_store()
    context = AgentContext(store)
    rule = store.add("Never deploy on Fridays", kind="rule", project=SHOP)
    turn = work(store, "s1", "Add VAT to the cart", files=["cart.py"], branch="vat")
    work(store, "s1", "thanks", branch="vat")
    context.on_file(HERE, "cart.py")
    context.for_subagent(HERE)

    on_file, for_subagent = cli("shown", "--json").json
    assert (on_file["id"], on_file["moment"], on_file["why"]) == (
        turn.id,
        "file",
        "changed cart.py",
    )
    assert for_subagent["text"] == rule.text and for_subagent["tokens"] > 0
    cli("memory", "mark", rule.short_id, "wrong")
    assert "marked wrong" in cli("shown", "--session", "no").out
    assert context.for_subagent(HERE) == "" and rule.text not in store.brief(SHOP)
    store.mark(rule.id, None)
    assert rule.text in store.brief(SHOP)
    store.forget(turn.id, purge=True)
    assert [entry.id for entry in store.shown()] == [rule.id]


def test_applications_items_never_reach_a_coding_agent(store, context):
    store.langgraph().put(("users", "ann"), "diet", {"text": "Ann avoids gluten in cart.py"})
    assert context.at_start(HERE) == store.brief() == ""
    assert context.at_prompt(HERE, "Ann avoids gluten") == context.on_file(HERE, "cart.py") == ""
