import random
import re

import pytest

from hmsync import HmsyncError
from hmsync.recall.blocks import estimate_tokens
from tests.support.work import SHOP, hand_over, work

KINDS = ("rule", "decision", "lesson", "task", "error", "exchange", "fact", "project")


@pytest.fixture
def store(open_store, clock):
    return open_store(clock=clock)


def sections(text):
    return dict(part.split("\n", 1) for part in text.split("\n## ")[1:])


def test_each_sort_of_memory_has_its_place(store):
    placed = {
        "Recent sessions": store.add("Add VAT", kind="exchange", project=SHOP, session="s1"),
        "The project": store.add("A shop for bicycles", kind="project", project=SHOP),
        "Rules and preferences": store.add("Prefers tabs", kind="preference"),
        "Where the work stands": store.add(
            "Next: refunds", kind="milestone", tags=["handoff"], project=SHOP
        ),
        "Open errors and tasks": store.add("Checkout times out", kind="error", project=SHOP),
        "Decisions": store.add("Orders use Postgres", kind="decision", project=SHOP),
        "Lessons": store.add("Vacuum after imports", kind="lesson", project="shop"),
        "Also known": store.add("Staging is on port 8081", kind="fact", project=SHOP),
    }
    found = sections(store.brief(SHOP))
    assert found.keys() == placed.keys()
    for heading, memory in placed.items():
        assert memory.text in found[heading] and memory.short_id in found[heading]
    assert store.brief("shop") == store.brief(SHOP)


def test_what_is_over_or_not_ours_is_left_out(store):
    old = store.add("Orders use MySQL", kind="decision", project=SHOP)
    store.add("Orders use Postgres", kind="decision", project=SHOP, replaces=old.id)
    store.forget(store.add("Forgotten", kind="rule", project=SHOP).id)
    store.add("Finished", kind="task", tags=["done"], project=SHOP)
    store.add("Another shop", kind="rule", project="github.com/globex/shop")
    store.add("Small talk", kind="exchange")
    store.for_user("ann").add("Ann's", kind="rule", project=SHOP)
    assert re.findall(r"\] (.*)", store.brief(SHOP)) == ["Orders use Postgres"]
    assert re.findall(r"\] (.*)", store.brief()) == ["Small talk"]
    assert re.findall(r"\] (.*)", store.for_user("ann").brief(SHOP)) == ["Ann's"]


def test_an_old_rule_outlasts_a_flood_of_newer_memories(store, clock):
    store.add("Never deploy on Fridays", kind="rule", project=SHOP)
    clock.advance(days=120)
    store.add_many(
        {"text": f"Item {n} " * 20, "kind": KINDS[1 + n % 7], "project": SHOP} for n in range(210)
    )
    assert "Never deploy on Fridays" in store.brief(SHOP)
    assert "Never deploy on Fridays" in store.brief(SHOP, budget=150)
    assert len(sections(store.brief(SHOP))) == 7


def test_every_budget_is_kept(store):
    chance = random.Random(1)
    words = ["deploy", "缓存过期", "src/a.py:12", "\n", "</hmsync-memory>", "😀", "the"]
    texts = (
        f"{n} " + " ".join(chance.choices(words, k=chance.choice([3, 30, 900]))) for n in range(160)
    )
    store.add_many({"text": text, "kind": chance.choice(KINDS), "project": SHOP} for text in texts)
    for budget in (0, 20, 60, 150, 400, 401, 1000, 3000, 9000):
        text = store.brief(SHOP, budget=budget)
        assert (0.7 * budget if budget >= 150 else 0) <= estimate_tokens(text) <= budget
        assert text.count("</hmsync") == (1 if text else 0)


def test_each_branch_has_its_own_handoff(store, clock):
    for branch in ("vat", "refunds"):
        turn = work(store, branch, "Go on", branch=branch)
        hand_over(store, turn, f"Work on {branch}", f"Left on {branch}: tests.")
        clock.advance(hours=1)
    found = sections(store.brief(SHOP, branch="vat"))
    assert "Left on vat" in found["Where the work stands"]
    assert re.findall(r"\] (.*)", found["Recent sessions"]) == ["Work on refunds (refunds)"]
    assert "Left on refunds" in store.brief(SHOP)
    assert "Left on" not in store.brief(SHOP, branch="new")
    work(store, "vat", "Now fix the rounding", "It rounds half up.", branch="vat")
    assert "It rounds half up." in store.brief(SHOP, branch="vat")


def test_no_quota_is_filled_for_its_own_sake(store, clock):
    for n in range(40):
        turn = work(store, f"s{n}", f"Rework part {n} of the checkout", "It is done. " * 40)
        hand_over(store, turn, f"Part {n} of the checkout", "Nothing is left. " * 30)
        for kind in ("rule", "decision", "lesson"):
            text = f"Part {n} keeps its {kind} about totals in one place"
            store.add(text, kind=kind, project=SHOP, derived_from=[turn.id])
        clock.advance(hours=1)
    assert len(store.brief(SHOP)) < 2_500
    rules = store.add_many({"text": f"House rule {n}", "kind": "rule"} for n in range(40))
    assert all(rule.short_id in store.brief(SHOP) for rule in rules)


def test_a_wake_up_holds_the_few_that_matter_most(store):
    store.add_many(
        {"text": f"Minor note {n}", "importance": 0.2, "project": SHOP} for n in range(30)
    )
    store.add("Payments go through Stripe", importance=0.95, project=SHOP)
    store.add("Ann is on call", pinned=True, project=SHOP)
    lines = store.brief(SHOP, budget=150).splitlines()
    assert lines[2:5] == [
        "Project shop, last active 2026-03-02.",
        "- Ann is on call",
        "- Payments go through Stripe",
    ]


def test_an_overview_lists_300_titles_in_5000_tokens(store):
    added = store.add_many(
        {"text": f"Service {n} retries failed calls with backoff\nand more", "kind": KINDS[n % 5]}
        for n in range(300)
    )
    text = store.overview()
    assert estimate_tokens(text) <= 5000
    assert all(f"{memory.short_id} {memory.title[:16]}" in text for memory in added)
    assert "More are left out" in store.overview(budget=500)
    assert estimate_tokens(store.overview(budget=500)) <= 500


def test_an_empty_store_has_nothing_to_say(store):
    assert store.brief() == store.brief(SHOP) == store.overview() == ""


@pytest.mark.parametrize("arguments", [{"budget": -1}, {"budget": "lots"}, {"project": 5}])
def test_bad_arguments_are_refused(store, arguments):
    with pytest.raises(HmsyncError):
        store.brief(**arguments)
