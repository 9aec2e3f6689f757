from tests.reference.pages import PAGES
from tests.support.paths import CHECKOUT

for name, render in PAGES.items():
    (CHECKOUT / "docs" / name).write_text(render(), encoding="utf-8")
