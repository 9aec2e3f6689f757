"""Typed text is never lost, and never replaces a change that its writer has not seen."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from hmsync.web.access import Access
from hmsync.web.server import serving
from tests.support.web import TOKEN, chosen, click, look_again


def start_editing(page, old, new):
    expect(chosen(page)).to_have_text(old)
    page.keyboard.press("e")
    box = page.locator("textarea")
    box.fill(new)
    return box


def test_a_draft_outlives_every_way_of_leaving_it(store, visit):
    store.add("The queue is SQS")
    memory = store.add("The cache is Redis")
    page = visit()
    box = start_editing(page, memory.text, "My draft")

    click(page, ".results", "The queue")
    expect(chosen(page)).to_have_text("The queue is SQS")
    page.go_back()
    expect(box).to_have_value("My draft")

    page.get_by_role("searchbox").fill("queue")
    expect(chosen(page)).to_have_text("The queue is SQS")
    click(page, ".unsaved", "My draft")
    expect(box).to_have_value("My draft")
    page.reload()
    expect(box).to_have_value("My draft")

    box.dispatch_event("keydown", {"key": "Escape", "isComposing": True})
    box.press("Escape")
    click(page, "#detail", "Continue")
    click(page, "#detail", "Cancel")
    expect(page.locator(".unsaved")).to_be_empty()
    click(page, "#notice", "Undo")
    expect(box).to_have_value("My draft")
    assert store.get(memory.id) == memory


def test_a_draft_outlives_the_server(store, access, visit):
    memory = store.add("The cache is Redis")
    with serving(store, access) as url:
        page = visit(at=url)
        box = start_editing(page, memory.text, "My draft")
    look_again(page)
    expect(page.locator("#offline")).to_be_visible()
    box.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("No answer came")

    with serving(store, Access(f"{TOKEN}-new"), port=urlsplit(url).port):
        page.reload()
        expect(page.locator("main")).to_contain_text("My draft")
        visit(f"token={TOKEN}-new", at=url)
        click(page, ".unsaved", "My draft")
        box.press("Control+Enter")
        expect(chosen(page)).to_have_text("My draft")
    assert store.get(memory.id).text == "My draft"


def test_saving_first_shows_what_it_would_replace(store, visit):
    memory = store.add("The cache is Redis")
    page = visit()
    box = start_editing(page, memory.text, "The cache is Valkey")
    store.edit(memory.id, text="The cache is Memcached", project="shop")
    box.press("Control+Enter")
    expect(page.get_by_role("alert").locator("ins")).to_have_text("Memcached")
    assert store.get(memory.id).text == "The cache is Memcached"

    store.edit(memory.id, tags=["theirs"])  # which saving does not touch
    box.press("Control+Enter")
    expect(chosen(page)).to_have_text("The cache is Valkey")
    assert (store.get(memory.id).project, store.get(memory.id).tags) == ("shop", ["theirs"])

    start_editing(page, "The cache is Valkey", "Never mind")
    store.edit(memory.id, text="There is no cache")
    click(page, "#detail", "Cancel")
    expect(chosen(page)).to_have_text("There is no cache")


def test_a_new_memory_is_written_once(store, visit):
    page = visit()
    expect(page.locator("main")).to_contain_text("Nothing is remembered yet")
    page.keyboard.press("c")
    page.locator("textarea").fill("Never deploy on Fridays")
    page.get_by_label("Kind").fill("rule")
    page.reload()
    page.get_by_label("Tags").fill("ops, release")
    page.get_by_role("button", name="Save", exact=True).dblclick()
    expect(chosen(page)).to_have_text("Never deploy on Fridays")
    expect(page.locator(".row")).to_have_count(1)
    [memory] = store.list()
    assert (memory.kind, memory.tags) == ("rule", ["ops", "release"])
    expect(page.locator(".unsaved")).to_be_empty()
