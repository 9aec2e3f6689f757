import pytest

from hmsync.transfer import import_path
from tests.support.sync import device, pair, relay, start_relay, team  # noqa: F401
from tests.support.transfer import write


@pytest.fixture
def bring(store, tmp_path):
    """Imports `content` into `store`, from a file whose name says nothing of its format."""

    def bring(content, name="input", **options):
        return import_path(store, write(tmp_path / name, content), **options)

    return bring
