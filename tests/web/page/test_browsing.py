"""Finding and reading memories."""

from playwright.sync_api import expect

from tests.support import sample
from tests.support.web import TOKEN, chosen, click, look_again

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'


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


def test_browsing_goes_past_what_one_request_holds(store, visit):
    store.add_many({"text": f"Note {number}"} for number in range(1_010))
    page = visit()
    for count in (40, 80, 160, 320, 640):
        expect(page.locator(".row")).to_have_count(count)
        page.locator('[data-name="Show more"]').dispatch_event("click")
    expect(page.locator(".row")).to_have_count(1_010)
    expect(page.locator(".row").last).to_contain_text("Note 0")


def test_every_end_user_can_be_reached(store, visit):
    for number in range(101):
        store.for_user(f"user {number}").add("Likes tea")
    page = visit()
    click(page, "#sidebar", "End users")
    expect(page.locator(".lines li")).to_have_count(100)
    page.locator('[data-name="Show more"]').click()
    expect(page.locator(".lines li")).to_have_count(101)
    page.get_by_label("Find a name").fill("late")
    store.for_user("latecomer").add("Likes coffee")
    look_again(page)
    expect(page.locator(".lines li")).to_contain_text(["latecomer"])
    expect(page.get_by_label("Find a name")).to_be_focused()


def test_old_versions_are_whole_and_show_what_changed(store, visit):
    filler = "Deploys wait for the smoke tests on staging. " * 10
    memory = store.add(f"{filler}They run on Monday.")
    for day in ("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"):
        store.edit(memory.id, text=f"{filler}They run on {day}.")
    page = visit()
    expect(page.locator(".lineage .here ins")).to_have_text("Saturday")
    page.get_by_text("1 older").click()
    oldest = page.locator(".lineage .text").first
    expect(oldest).to_have_text(memory.text)
    expect(oldest.locator("del")).to_have_text("Monday")


def test_an_id_finds_its_memory_and_nonsense_finds_none(real_model, store, visit):
    orders = store.add("Orders are kept in Postgres")
    goose = store.add("Write a file about geese")
    store.forget(orders.id)
    store.index(rerank=True)
    page = visit()
    search, rows = page.get_by_role("searchbox"), page.locator(".row .excerpt")
    search.fill(orders.short_id)
    expect(rows).to_have_text([orders.text])
    search.fill("birds")
    expect(rows).to_have_text([goose.text])
    search.fill("geese file")
    expect(page.locator(".why")).to_contain_text("reranker")
    search.fill("qwerty uiop flurb")
    expect(page.locator("main")).to_contain_text("Nothing matches")
    old = store.add("The cache is Redis")
    store.add("Nothing is kept between requests", replaces=old.id)
    search.fill("redis")
    expect(rows).to_have_text(["Nothing is kept between requests"])


def test_forgetting_keeps_your_place(store, visit):
    store.add_many({"text": f"Note {number}"} for number in range(30))
    page = visit()
    click(page, ".results", "Note 5")
    expect(chosen(page)).to_have_text("Note 5")
    scrolled = page.locator(".results").evaluate("list => list.scrollTop")
    page.keyboard.press("f")
    expect(page.locator(".row[aria-current]")).to_contain_text("forgotten")
    assert page.locator(".results").evaluate("list => list.scrollTop") == scrolled > 0
    page.keyboard.press("j")
    expect(chosen(page)).to_have_text("Note 4")


def test_what_is_written_elsewhere_appears_by_itself(store, visit):
    first = store.add("The cache is Redis")
    page = visit()
    expect(chosen(page)).to_have_text(first.text)
    store.add("The queue is SQS")
    store.edit(first.id, text="The cache is Valkey")
    expect(page.locator(".row .excerpt")).to_have_text(["The queue is SQS", "The cache is Valkey"])
    expect(chosen(page)).to_have_text("The cache is Valkey")
    store.forget(first.id, purge=True)
    look_again(page)
    expect(page.locator("body")).not_to_contain_text("Valkey", use_inner_text=True)


def test_a_phone_reaches_every_view_and_filter_whatever_the_names(store, visit):
    name = "a very long name " * 20
    store.for_user(name).add("Theirs", project=name)
    store.for_user(name).add("Elsewhere")
    page = visit()
    page.set_viewport_size({"width": 360, "height": 740})
    click(page, "#sidebar", "End users")
    click(page, ".lines", "Open")
    expect(page.locator(".row")).to_have_count(2)
    click(page, "#sidebar", "Filters")
    controls = page.locator("#sidebar button:visible")
    edges = controls.evaluate_all("all => all.map((each) => each.getBoundingClientRect().right)")
    assert len(edges) > 12
    assert max(edges) <= 360
    click(page, ".facets", "a very long name")
    expect(page.locator(".row .excerpt")).to_have_text(["Theirs"])
