"""The page, in a real browser on the real server. All of these tests share one tab."""

import pytest
from playwright.sync_api import expect

from tests.support.web import TOKEN, chromium

WIDE = {"width": 1360, "height": 900}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def tab():
    with chromium("chromium-headless-shell") as browser:  # It takes less CPU, where it is present.
        yield browser.new_page(viewport=WIDE, locale="en-GB")


@pytest.fixture
def visit(tab, url):
    """Opens the page. The test fails if a script does, or if anything is asked of another site."""
    faults, servers = [], [url]
    watchers = {
        "pageerror": lambda error: error.name == "HmsyncError" or faults.append(error),
        "request": lambda request: (
            request.url.startswith(tuple(servers)) or faults.append(request.url)
        ),
    }
    for event, watcher in watchers.items():
        tab.on(event, watcher)

    def visit(fragment=f"token={TOKEN}", at=url):
        servers.append(at)
        tab.goto(f"{at}/#{fragment}")
        return tab

    yield visit
    for event, watcher in watchers.items():
        tab.remove_listener(event, watcher)
    tab.evaluate("() => { try { sessionStorage.clear() } catch {} }")
    tab.goto("about:blank")
    tab.set_viewport_size(WIDE)
    assert faults == []
