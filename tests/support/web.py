"""Running the server, Node and a browser."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

TOKEN = "a-token-for-tests-only"

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def raise_doubt(store, project=None):
    """Sleep will not retire a pinned memory unasked."""
    fact = {"kind": "fact", "project": project}
    store.add("The metrics endpoint listens on port 9100", **fact, pinned=True)
    store.add("The metrics endpoint now listens on port 9200", **fact)
    store.sleep()
    return store.doubts()[0]


def program(*names):
    """The first of `names` on PATH. Skips the test if there is none."""
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"{names[0]} is not on PATH")


@contextmanager
def chromium(*preferred):
    path = program(*preferred, "chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextmanager
def running(*arguments):
    """A command that serves until it is stopped, and what it printed on starting."""
    line = [sys.executable, "-m", "hmsync", *arguments, "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.terminate()


def click(page, within, name):
    page.locator(within).get_by_role("button", name=name).first.click()


def chosen(page):
    return page.locator("#detail .body > .text")


def look_again(page):
    """As on coming back to the tab, which spares a test the wait for the page's next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
