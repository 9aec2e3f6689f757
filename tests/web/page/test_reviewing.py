"""Review, Sleep and Devices."""

import pytest
from playwright.sync_api import expect

from hmsync import Memory
from hmsync.model.errors import ChangedMeanwhile
from tests.support import sample
from tests.support.relay import ThreadRelay
from tests.support.web import click, look_again, raise_doubt


@pytest.fixture
def relay(store, tmp_path):
    with ThreadRelay(tmp_path) as relay:
        store.connect(relay.url, token=relay.token, name="Ann")
        yield relay


def open_view(visit, name):
    page = visit()
    click(page, ".views", name)
    return page


def unconfirmed(store, text):
    return store.add(text, tags=["unconfirmed"], meta={"proposed_kind": "rule"})


def test_one_key_keeps_a_statement_one_drops_it_and_one_undoes(store, visit):
    second, first = unconfirmed(store, "Use spaces"), unconfirmed(store, "Use tabs")
    page = open_view(visit, "Review")
    cards = page.locator("article")
    expect(cards).to_have_count(2)
    page.keyboard.down("y")
    expect(cards.first).to_contain_text("Kept, as a rule")
    page.keyboard.down("y")  # still held, so it answers no other card
    page.keyboard.up("y")
    page.keyboard.press("n")
    expect(cards.last).to_contain_text("Dropped")
    assert (store.get(first.id).kind, store.get(second.id).status) == ("rule", "forgotten")

    for card in (cards.last, cards.first):
        page.keyboard.press("u")
        expect(card).to_have_attribute("data-state", "open")
    assert [memory.version for memory in store.unconfirmed()] == [first.version, second.version]


def test_a_double_click_answers_one_doubt_and_undo_asks_it_again(store, visit):
    raise_doubt(store, "blog")
    doubt = raise_doubt(store, "shop")
    page = open_view(visit, "Review")
    cards = page.locator("article")
    cards.first.get_by_role("button", name="The newer replaces it").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(cards.first).to_contain_text("Replaced.")
        expect(page.locator(".count.waiting")).to_have_text("1")
    assert (store.get(doubt.old).superseded_by, len(store.doubts())) == (doubt.new, 1)

    click(page, "main", "Undo")
    expect(page.locator(".count.waiting")).to_have_text("2")
    assert store.get(doubt.old).status == "active"


def test_a_stale_card_decides_nothing(store, visit):
    doubt = raise_doubt(store)
    page = open_view(visit, "Review")
    page.route("**/changes/marker*", lambda route: route.abort())  # so that the card stays old
    try:
        expect(page.locator("article")).to_contain_text("9100")
        store.edit(doubt.old, importance=1.0)
        click(page, "main", "The newer replaces it")
        expect(page.get_by_role("status")).to_contain_text("nothing was written")
    finally:
        page.unroute_all()
    assert store.get(doubt.old).status == "active"


def test_a_conflict_names_its_writers_and_its_undo_reaches_other_devices(
    store, open_store, relay, visit
):
    other = open_store("other")
    other.join(store.invite().code)
    id = sample.quarrel(store, other)
    page = open_view(visit, "Review")
    theirs = page.locator("main .version", has_text="9:15")
    [device] = [each for each in store.devices() if not each.this]
    expect(theirs).to_contain_text(f"Ann on {device.name} {device.id[:8]}")
    expect(page.locator("article header")).to_contain_text("personal")

    theirs.get_by_role("button").click()
    expect(page.locator("main")).to_contain_text("Nothing waits")
    assert ("9:15" in store.get(id).text, store.get(id).conflict) == (True, [])
    click(page, "main", "Undo")
    expect(theirs.get_by_role("button")).to_be_enabled()
    store.sync()
    other.sync()
    assert len(other.get(id).conflict) == 2

    expect(page.locator(".count.waiting")).to_have_text("1")
    store.edit(id, text="There is no standup")
    theirs.get_by_role("button").dispatch_event("click")
    expect(page.locator("article")).to_contain_text("dealt with elsewhere")
    assert store.get(id).text == "There is no standup"


def test_a_proposal_is_accepted_only_against_the_text_that_was_seen(
    store, open_store, relay, client, visit
):
    store.create_space("acme")
    rule = store.add("Deploy on Mondays", kind="rule", space="acme")
    bo = open_store("other")
    bo.join(store.invite(space="acme", role="writer", name="Bo").code)
    page = open_view(visit, "Review")
    expect(page.locator("main")).to_contain_text("Nothing waits")
    proposal = bo.propose_change(rule.id, text="Deploy on Tuesdays")
    bo.sync()
    look_again(page)
    expect(page.locator("article")).to_contain_text("Proposed by Bo")
    expect(page.locator("article ins")).to_have_text("Tuesdays")

    store.edit(rule.id, text="Deploy on Sundays")
    with pytest.raises(ChangedMeanwhile):
        path = f"/proposals/{proposal.id}/accept"
        client.request("POST", path, Memory, target_version=rule.version)
    look_again(page)
    expect(page.locator("article del")).to_have_text("Sundays")
    click(page, "main", "Accept")
    expect(page.locator("article footer")).to_have_text("Accepted.")
    assert store.get(rule.id).text == "Deploy on Tuesdays"


def test_a_spaces_log_leads_to_a_member_and_a_memory(store, open_store, relay, visit):
    store.create_space("acme")
    store.add("Deploy on Mondays", space="acme")
    bo = open_store("other")
    bo.join(store.invite(space="acme", role="writer", name="Bo").code)
    bo.add("Lunch is at noon", space="acme")
    bo.sync()
    page = open_view(visit, "Devices")
    click(page, "main", "Log")
    expect(page.locator("main")).to_contain_text("Deploy on Mondays")
    click(page, ".lines li:has-text('Lunch')", "Bo")
    expect(page.locator(".lines li")).to_contain_text(["Bo added", "Bo joined"])
    expect(page.locator(".lines")).not_to_contain_text("Deploy")
    click(page, ".lines", "Lunch")
    expect(page.locator("#detail .body > .text")).to_have_text("Lunch is at noon")


def test_undoing_sleep_spares_later_edits(store, visit):
    store.add_many([{"text": "The build takes ten minutes", "kind": "fact"}] * 2)
    store.add("I prefer green tea in the morning.", kind="exchange", speaker="user")
    page = open_view(visit, "Sleep")
    click(page, "main", "Sleep now")
    click(page, ".lines li:has-text('merged')", "Undo")
    expect(page.locator(".lines")).to_contain_text("undone")
    assert store.count(containing="build") == 2

    [extracted] = [each for each in store.wake_summary().changes if each.action == "extracted"]
    store.edit(extracted.memory, text="I prefer oolong.")
    click(page, ".lines li:has-text('extracted')", "Undo")
    expect(page.get_by_role("status")).to_contain_text("changed since")
    assert store.get(extracted.memory).status == "active"


def test_devices_gives_roles_and_notices_that_a_relay_has_died(store, open_store, visit, tmp_path):
    with ThreadRelay(tmp_path) as relay:
        store.connect(relay.url, token=relay.token, name="Ann")
        store.create_space("acme")
        open_store("other").join(store.invite(space="acme", role="reader", name="Bo").code)
        page = open_view(visit, "Devices")
        click(page, "main", "Sync now")
        expect(page.get_by_role("status")).to_contain_text("In sync")
        expect(page.locator(".lines li", has_text="reader")).to_contain_text("Bo")
        expect(page.locator(".lines li").first).to_contain_text("in sync")
    look_again(page)
    expect(page.locator(".lines li").first).to_contain_text("unreachable")
