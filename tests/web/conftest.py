import pytest
import urllib3

from hmsync.web import Client
from hmsync.web.access import Access
from hmsync.web.server import serving
from tests.support.web import TOKEN


@pytest.fixture
def access():
    return Access(TOKEN, hosts=["memory.test"], origins=["http://localhost:5173/"])


@pytest.fixture
def url(store, access):
    with serving(store, access) as address:
        yield address


@pytest.fixture
def client(url):
    with Client(url, TOKEN) as client:
        yield client


@pytest.fixture
def http(url):
    """Sends a request as it is given, with the token unless the headers say otherwise."""
    with urllib3.PoolManager(retries=False) as pool:

        def send(method, path, headers=None, **options):
            headers = {"Authorization": f"Bearer {TOKEN}", **(headers or {})}
            return pool.request(method, url + path, headers=headers, **options)

        yield send
