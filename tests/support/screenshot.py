"""Takes the pictures of the page that the docs show: `python -m tests.support.screenshot`."""

from hmsync.web.access import Access
from hmsync.web.server import serving
from tests.benchmarks.recall_cache import scratch_store
from tests.support import sample
from tests.support.paths import CHECKOUT
from tests.support.web import TOKEN, chromium


def main():
    with scratch_store() as store, serving(store, Access(TOKEN)) as url, chromium() as browser:
        sample.fill(store)
        store.index(rerank=True)
        for scheme in ("light", "dark"):
            size = {"width": 1360, "height": 900}
            page = browser.new_page(viewport=size, device_scale_factor=1.5, color_scheme=scheme)
            page.goto(f"{url}/#token={TOKEN}")
            page.get_by_role("searchbox").fill("why did checkout time out on Postgres?")
            for part in (".why", ".lineage", ".graph", ".curve", ".facets .entry"):
                page.wait_for_selector(part)
            page.get_by_role("searchbox").blur()
            page.screenshot(path=CHECKOUT / "docs" / f"page-{scheme}.png")


if __name__ == "__main__":
    main()
