"""Upgrading a relay that 0.1.0 ran, on SQLite and on PostgreSQL."""

import pytest

from tests.relay.conftest import cluster, database_url  # noqa: F401
from tests.relay.test_commands import value
from tests.support.relay import ThreadRelay
from tests.support.sync import settle, texts


@pytest.fixture
def before(old_version, old, database_url, tmp_path):  # noqa: F811
    """A relay of 0.1.0 that `old` has written to."""
    relay = old_version.relay(tmp_path / "relay", database_url=database_url)
    old(f"store.connect({relay.url!r}, token={relay.token!r})")
    old("[store.add('From before'), store.forget(store.add('Purged').id, purge=True)]")
    old.sync()
    return relay


def test_its_database_and_its_backup_serve_both_versions(
    before, old_version, old, device, tmp_path
):
    where = (
        ("--database-url", before.database_url) if before.database_url else ("--data", before.data)
    )
    code, stored = old("store.invite().code"), before.items()
    assert old_version.run("hmsync_relay", "backup", tmp_path / "backup", *where).code == 0
    restored = ThreadRelay(tmp_path / "restored")
    value(restored, "restore", tmp_path / "backup")
    assert restored.items() == before.items() == stored

    value(before, "migrate")
    old("store.add('While a node of 0.1.0 is still up')")
    old.sync()
    before.stop()
    with ThreadRelay(before.data, database_url=before.database_url, port=before.port):
        laptop = device("laptop")
        laptop.join(code)
        laptop.add("From after")
        settle(laptop, old)
    assert old.texts() == texts(laptop) and len(texts(laptop)) == 3
    assert "Upgrade hmsync" in old_version.run("hmsync_relay", "migrate", *where).err
