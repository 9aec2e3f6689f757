"""How soon the page shows results in Chromium, beside a store of 1,000 memories.

python -m tests.benchmarks.page FOLDER [--sizes 1000 100000] [--build]

The stores are those of `recall_speed`, and FOLDER may be the same. `hmsync ui` runs as a process
of its own. Times are the browser's, up to the frame after the rows appear.
"""

import argparse
import shutil
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import recall_data
from tests.benchmarks.recall_speed import Corpus
from tests.support.web import chromium, running

VISITS = 5
SEARCHES = 12
READING_MS = 1_000

# From the start of navigation, or from the last Enter, until the results have been drawn.
_WATCH = """
window.began = 0;
addEventListener("keydown", (event) => event.key === "Enter" && (began = event.timeStamp), true);
new MutationObserver((changes) => {
  const hasRows = (node) => node.querySelector?.(".row");
  if (!changes.some((change) => [...change.addedNodes].some(hasRows))) return;
  requestAnimationFrame(() => setTimeout(() => (window.took ??= performance.now() - began)));
}).observe(document, { childList: true, subtree: true });
"""


def measure(browser, home, questions):
    with running("--home", str(home), "ui") as (_, started):
        url = started["url"]
        first, *visits = [_visit(browser, url) for _ in range(1 + VISITS)]
        page = _open(browser, url)
        _took(page)
        reloads = [_reload(page) for _ in range(VISITS)]
        searches = [_search(page, question) for question in questions[:SEARCHES]]
        page.close()
    return (
        f"as the server starts {first:.0f} ms; a new browser profile {_summary(visits)};"
        f" a reload {_summary(reloads)}; a search {_summary(searches)}"
    )


def _open(browser, url):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(_WATCH)
    page.goto(url)
    return page


def _visit(browser, url):
    with _open(browser, url) as page:
        return _took(page)


def _reload(page):
    page.reload()
    return _took(page)


def _search(page, question):
    # Without an input event, whose own search would start before the Enter.
    page.get_by_role("searchbox").evaluate(
        "(box, text) => { box.value = text; box.focus(); window.took = undefined; }", question
    )
    page.keyboard.press("Enter")
    return _took(page)


def _took(page):
    while (took := page.evaluate("window.took")) is None:
        time.sleep(0.1)
    page.wait_for_timeout(READING_MS)
    return took


def _summary(times):
    return f"{median(times):.0f} ms (slowest {max(times):.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, 100_000])
    parser.add_argument("--data", default=recall_data.DATA / "longmemeval-s-dev.json.xz")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    parser.add_argument("--build", action="store_true", help="build the stores, and time nothing")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.data, arguments.cache)
    for size in arguments.sizes:
        home, scratch = arguments.folder / f"hmsync-{size}", arguments.folder / "scratch"
        if not home.exists():
            shutil.rmtree(scratch, ignore_errors=True)
            corpus.build(scratch, size)
            scratch.rename(home)
        if not arguments.build:
            with chromium() as browser:
                print(f"{size:,} memories: {measure(browser, home, corpus.questions)}", flush=True)


if __name__ == "__main__":
    main()
