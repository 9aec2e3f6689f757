"""A server that runs under an access key, whose home is thrown away."""

import pytest

from hmsync import NotDelivered
from hmsync.web import Client
from hmsync.web.access import Access
from hmsync.web.server import serving
from tests.support.relay import ThreadRelay
from tests.support.web import TOKEN


def test_a_write_is_acknowledged_only_once_a_relay_has_it(store, open_store, tmp_path, monkeypatch):
    with ThreadRelay(tmp_path) as relay:
        store.connect(relay.url, token=relay.token)
        store.create_space("acme")
        key = store.create_access_key(space="acme", role="writer", name="ci").key
        monkeypatch.setenv("HMSYNC_ACCESS_KEY", key)
        job = open_store("job")
        with serving(job, Access(TOKEN)) as url, Client(url, TOKEN) as client:
            added = client.add("The cache must be warm")
            store.sync()
            assert store.get(added.id).space == "acme"
            relay.stop()
            with pytest.raises(NotDelivered):
                client.add("This reaches no relay")
