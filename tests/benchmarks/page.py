"""How soon the page shows results in Chromium, beside a store of 1,000 memories.

python -m tests.benchmarks.page FOLDER [--sizes 1000 100000] [--build]

The stores are those of `recall_speed`, and FOLDER may be the same. `hmsync ui` runs as a process
of its own. Times are the browser's, up to the frame after the rows appear. The baseline is a page
with the same number of rows and no script, styles or server. Searches are reranked, as the page's
always are.

Chromium spends over a second of CPU on the toolbars of a new window, so a visit waits for that
unless it is said to be in a window that is still opening.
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
WINDOW_OPENING_MS = 2_000

_BASELINE = "data:text/html," + "<p class=row>A line of text that stands for a memory.</p>" * 40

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
    page = _window(browser)
    with running("--home", str(home), "ui") as (_, started):
        url = started["url"]
        first = _go(page, url)
        first_search = _search(page, questions[SEARCHES])  # It waits for the model to load.
        reloads = [_reload(page) for _ in range(VISITS)]
        searches = [_search(page, question) for question in questions[:SEARCHES]]
        page.close()
        visits = [_visit(browser, url) for _ in range(VISITS)]
        hasty = [_visit(browser, url, opening_ms=0) for _ in range(VISITS)]
    return (
        f"as the server starts {first:.0f} ms, and a search a second later {first_search:.0f} ms;"
        f" a new browser profile {_summary(visits)};"
        f" in a window that is still opening {_summary(hasty)};"
        f" a reload {_summary(reloads)}; a search {_summary(searches)}"
    )


def _window(browser, opening_ms=WINDOW_OPENING_MS):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(_WATCH)
    page.wait_for_timeout(opening_ms)
    return page


def _visit(browser, url, opening_ms=WINDOW_OPENING_MS):
    with _window(browser, opening_ms) as page:
        return _go(page, url)


def _go(page, url):
    page.goto(url)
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
    if not arguments.build:
        with chromium() as browser:
            print(f"baseline: {_summary([_visit(browser, _BASELINE) for _ in range(VISITS)])}")


if __name__ == "__main__":
    main()
