import re

from tests.support.paths import CHECKOUT


def blocks(page, language):
    """The page's fenced examples in that language."""
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
