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


def raise_doubt(store, subject="The metrics endpoint"):
    """Sleep will not retire a pinned memory unasked."""
    store.add(f"{subject} listens on port 9100", kind="fact", pinned=True)
    store.add(f"{subject} now listens on port 9200", kind="fact")
    [doubt] = store.sleep().doubts
    return doubt


def program(*names):
    """The first of `names` on PATH. Skips the test if there is none."""
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"{names[0]} is not on PATH")


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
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
