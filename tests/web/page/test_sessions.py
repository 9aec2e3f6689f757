"""Agents' sessions, and what they were shown."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from hmsync.api.services.agent_context import AgentContext, Place
from tests.support.web import chosen, click
from tests.support.work import SHOP, hand_over, work


def test_the_timeline_leads_from_a_day_and_branch_to_a_session_and_a_file(store, visit):
    first, second = (datetime(2026, 3, day, 12, tzinfo=UTC) for day in (2, 3))
    work(store, "a", "Add a total to the cart", files=["src/cart.py"], at=first)
    work(store, "b", "Rename the orders table", at=second)
    turn = work(store, "c", "Round it", files=["src/cart.py"], branch="rounding", at=second)
    hand_over(store, turn, "Rounding", "Tax is still to do.")
    page = visit()
    click(page, ".views", "Sessions")
    expect(page.locator(".day h2")).to_contain_text(["3 March", "2 March"])
    expect(page.locator(".day h3")).to_contain_text(["rounding", "main", "main"])

    click(page, ".day h3", "rounding")
    expect(page.locator(".title")).to_have_text(["Rounding"])
    page.locator(".title").click()
    expect(page.locator("main")).to_contain_text("Tax is still to do.")
    click(page, ".files", "src/cart.py")
    expect(page.locator(".row")).to_contain_text(["Round it", "Add a total"])
    expect(page.locator(".row .excerpt").last).to_contain_text(re.compile("^Done"))
    page.locator(".row").last.click()
    expect(chosen(page)).to_contain_text("Add a total")


def test_what_was_shown_is_listed_and_one_click_marks_it(store, client, visit):
    rule = store.add("Never deploy on Fridays", kind="rule", project=SHOP)
    AgentContext(store).at_start(Place("now", SHOP, "main"))
    [shown] = client.shown()
    page = visit()
    click(page, ".views", "Shown")
    expect(page.locator("main h2")).to_contain_text("At the start")
    expect(page.locator(".entries")).to_contain_text(f"{shown.why} · {shown.tokens} tokens")

    for name, pressed, tags in [
        ("Wrong", ["Wrong"], ["marked-wrong"]),
        ("Useful", ["Useful"], ["marked-useful"]),
        ("Useful", [], []),
    ]:
        click(page, ".entries", name)
        expect(page.locator('.entries [aria-pressed="true"]')).to_have_text(pressed)
        assert store.get(rule.id).tags == tags
