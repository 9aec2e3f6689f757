"""The page, in a real browser on the real server."""

import pytest
from playwright.sync_api import expect

from tests.support import sample
from tests.support.relay import ThreadRelay
from tests.support.web import TOKEN, chromium

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page(viewport={"width": 1360, "height": 900}, locale="en-GB")


@pytest.fixture
def visit(tab, url):
    """Opens the page. The test fails if a script does, or if anything is asked of another site."""
    faults = []
    watchers = {
        "pageerror": lambda error: error.name == "HmsyncError" or faults.append(error),
        "request": lambda request: request.url.startswith(url) or faults.append(request.url),
    }
    for event, watcher in watchers.items():
        tab.on(event, watcher)

    def visit(fragment=f"token={TOKEN}"):
        tab.goto(f"{url}/#{fragment}")
        return tab

    yield visit
    for event, watcher in watchers.items():
        tab.remove_listener(event, watcher)
    tab.goto("about:blank")
    assert faults == []


def click(page, within, name):
    page.locator(within).get_by_role("button", name=name).first.click()


def chosen(page):
    return page.locator("#detail .body > .text")


def test_search_gives_reasons_and_does_not_count_as_use(store, visit):
    sample.fill(store)
    page = visit()
    expect(page.locator(".row").first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("reserveStock")

    expect(chosen(page)).to_have_text(sample.LESSON)
    [hit, *_] = store.search("reserveStock", reinforce=False)
    expect(page.locator(".row").first.locator(".why")).to_contain_text(
        f"words{hit.why['words']:.2f}"
    )
    expect(page.locator(".curve")).to_contain_text("Recalled 0 times")
    assert "reserveStock" not in page.url
    assert TOKEN not in page.url


def test_browsing_by_project_space_and_layer_survives_back_and_reload(store, visit):
    store.add("An episode in the shop", project="shop")
    store.add("A fact in the shop", project="shop", kind="fact")
    store.add("A fact elsewhere", project="blog", kind="fact")
    page = visit()
    rows = page.locator(".row .excerpt")

    for facet in ("personal", "shop", "Semantic"):
        click(page, "#sidebar", facet)
    expect(rows).to_have_text(["A fact in the shop"])
    page.go_back()
    expect(rows).to_have_count(2)
    page.reload()
    expect(rows).to_have_count(2)
    click(page, ".summary", "project: shop")
    expect(rows).to_have_count(3)


def test_a_long_list_comes_in_pages(store, visit):
    store.add_many({"text": f"Note {number}"} for number in range(50))
    page = visit()
    expect(page.locator(".row")).to_have_count(40)
    click(page, ".results", "Show more")
    expect(page.locator(".row")).to_have_count(50)


def test_trees_lineage_and_entities_can_be_followed(store, visit):
    sample.fill(store)
    page = visit()
    click(page, ".results", "How an order moves")
    click(page, ".tree", "Under Payment is captured")
    click(page, ".tree", "Refunds above")
    expect(chosen(page)).to_contain_text("Refunds above")

    click(page, ".results", "Checkout timed out")
    click(page, ".lineage", "lacks an index")
    expect(page.locator("#detail .origin")).to_contain_text("superseded")
    click(page, ".lineage", "Checkout timed out")
    click(page, ".graph .entities", "Stripe")
    expect(page.locator(".row .excerpt")).to_contain_text(["Checkout timed out", "Stripe retries"])
    expect(page.locator(".row")).to_have_count(2)


def test_a_memory_is_edited_pinned_forgotten_and_restored_by_keyboard_alone(store, visit):
    older = store.add("The cache is Redis", tags=["a, b"])
    store.add("The queue is SQS")
    page = visit()
    keys, notice = page.keyboard, page.get_by_role("status")
    expect(chosen(page)).to_have_text("The queue is SQS")
    keys.press("j")
    expect(chosen(page)).to_have_text("The cache is Redis")

    keys.press("e")
    keys.press("ControlOrMeta+a")
    keys.press("Backspace")
    keys.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("The text is empty")
    keys.type("The cache is Valkey")
    keys.press("Control+Enter")
    expect(chosen(page)).to_have_text("The cache is Valkey")
    keys.press("p")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    keys.press("f")
    expect(page.locator("#detail .origin")).to_contain_text("forgotten")
    assert store.get(older.id).status == "forgotten"
    keys.press("r")
    expect(notice).to_have_text("Restored.")

    memory = store.get(older.id)
    assert (memory.text, memory.pinned, memory.status) == ("The cache is Valkey", True, "active")
    assert memory.tags == ["a, b"]
    keys.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Pin or unpin")


def test_sleep_is_run_its_changes_undone_and_its_doubts_settled(store, visit):
    for text in ["The build takes ten minutes"] * 2 + list(sample.DOUBTFUL):
        store.add(text, kind="fact")
    page = visit()
    click(page, "#sidebar", "Sleep")
    click(page, "main", "Sleep now")
    expect(page.locator(".lines")).to_contain_text("merged")
    assert store.count() == 3
    click(page, ".lines", "Undo")
    expect(page.locator(".lines")).to_contain_text("undone")
    assert store.count() == 4

    [doubt] = store.doubts()
    click(page, "#sidebar", "Review")
    click(page, "main", "The newer replaces it")
    expect(page.locator("main")).to_contain_text("Nothing to settle")
    assert store.get(doubt.old).superseded_by == doubt.new


def test_a_conflict_is_settled_and_a_relays_health_is_told_truly(
    store, open_store, visit, tmp_path
):
    with ThreadRelay(tmp_path) as relay:
        store.connect(relay.url, token=relay.token)
        other = open_store("other")
        other.join(store.invite().code)
        id = sample.quarrel(store, other)
        page = visit()
        click(page, "#sidebar", "Review")
        page.locator("main .version", has_text="9:15").get_by_role("button").click()
        expect(page.locator("main")).to_contain_text("Nothing to settle")

        click(page, "#sidebar", "Devices")
        click(page, "main", "Sync now")
        expect(page.get_by_role("status")).to_contain_text("In sync")
        expect(page.locator(".lines li")).to_have_count(3)
        expect(page.locator(".lines li").first).to_contain_text("in sync")
        other.sync()
        assert ("9:15" in other.get(id).text, other.get(id).conflict) == (True, [])

    click(page, "main", "Sync now")
    expect(page.locator(".lines li").first).to_contain_text("unreachable")


def test_stored_text_stays_text(store, visit):
    labels = dict.fromkeys(("project", "session", "speaker", "source"), MARKUP)
    parent = store.add(f"I prefer {MARKUP} in Postgres.", **labels)
    store.sleep()
    store.add(
        MARKUP, title=f"A {MARKUP}", tags=[MARKUP], meta={MARKUP: 1}, parent=parent.id, **labels
    )
    store.for_user(MARKUP).add("Theirs alone")
    page = visit()
    expect(chosen(page)).to_have_text(MARKUP)
    expect(page.locator(".tree")).to_contain_text("<img")
    assert page.locator("img, script").count() == 2  # the page's own

    click(page, "#sidebar", "End users")
    expect(page.locator(".lines")).to_contain_text(MARKUP)
    click(page, ".lines", "Open")
    expect(page.locator(".row .excerpt")).to_have_text(["Theirs alone"])
    assert page.locator("img, script").count() == 2
    assert page.evaluate("window.ran") is None


def test_it_is_locked_without_the_token_and_a_ticket_opens_it(store, access, visit):
    store.add("Private")
    expect(visit("").locator("main")).to_contain_text("This page is locked")
    expect(visit(f"ticket={access.issue_ticket()}").locator(".row")).to_contain_text("Private")


def test_it_follows_the_systems_theme_until_told_otherwise(visit):
    page = visit()
    body, light, dark = page.locator("body"), "rgb(251, 251, 249)", "rgb(21, 25, 26)"
    expect(body).to_contain_text("Nothing is remembered yet")
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    page.keyboard.press("t")
    page.reload()
    expect(body).to_have_css("background-color", light)
