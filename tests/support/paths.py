from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def outside_file(name):
    """A file of the data sets and samples kept beside the checkout. Skips the test without it."""
    path = CHECKOUT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is not beside the checkout")
    return path
