"""Upgrading a device that is in use, and 0.1.0 meeting what this version has written."""

from contextlib import suppress

import pytest

from hmsync import transfer
from hmsync.agents.background import client
from tests.release.beside_old.old_version import OldFailure
from tests.support.agents import ClaudeSession, HostSession, checkout, eventually
from tests.support.sync import settle, texts


@pytest.fixture
def passphrase(monkeypatch):
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "a horse of another colour")


def test_a_locked_home_sends_after_the_upgrade_what_it_could_not_before(
    passphrase, old, device, start_relay
):
    relay, bob = start_relay(), device("bob")
    old(f"store.connect({relay.url!r}, token={relay.token!r}, name='ada')")
    old("store.create_space('acme')")
    purged = old("store.add('A secret', space='acme').id")
    bob.join(old("store.invite(space='acme').code"), name="bob")
    unused_invite = old("store.invite().code")
    settle(old, bob)
    relay.stop()
    old(f"[store.add('Sealed', space='acme'), store.forget({purged!r}, purge=True), store.sync()]")
    old("[store.add('Not sealed yet', space='acme'), store.add('Mine')]")
    old.close()

    relay.start()
    upgraded, laptop = device("old"), device("laptop")
    settle(upgraded, bob)
    assert texts(bob) == ["Not sealed yet", "Sealed"]
    laptop.join(unused_invite)
    settle(laptop, upgraded)
    assert texts(laptop) == texts(upgraded) == ["Mine", "Not sealed yet", "Sealed"]
    assert upgraded.remove_member("bob", space="acme").final


def test_a_home_that_was_damaged_before_the_upgrade_is_repaired(old, cli, device):
    old("len(store.add_many({'text': f'Note {n}. ' * 20} for n in range(300)))")
    old.close()
    database = old.home / "memory.db"
    database.write_bytes(database.read_bytes()[:-4096])
    assert "repaired" in cli("doctor", "--repair", home=old.home).out
    assert device("old").count() == 300


def test_its_background_process_makes_way(old_version, scratch_user, tmp_path, monkeypatch):
    home = scratch_user / "hmsync"
    monkeypatch.delenv("HMSYNC_DAEMON")
    try:
        assert old_version.command("daemon", "start").code == 0
        before = client.describe(home)["pid"]
        assert old_version.command("add", "Never deploy on Fridays", "--kind", "rule").code == 0
        assert "Fridays" in HostSession(checkout(tmp_path / "shop")).start()
        eventually(lambda: (client.describe(home) or {}).get("pid", before) != before)
    finally:
        client.stop(home)


def test_a_program_that_was_running_is_told_to_restart_and_loses_nothing(old, device, start_relay):
    relay, laptop = start_relay(), device("laptop")
    old(f"store.connect({relay.url!r}, token={relay.token!r})")
    kept, purged = old("[store.add('Kept').id, store.add('Purged').id]")
    laptop.join(old("store.invite().code"))
    settle(old, laptop)
    upgraded = device("old")
    for write in ("store.add('New')", f"store.forget({kept!r}, purge=True)"):
        with pytest.raises(OldFailure, match="restart this program"):
            old(write)

    laptop.add("From the laptop")
    laptop.forget(purged, purge=True)
    laptop.sync()
    with suppress(OldFailure):
        old("store.sync()")
    assert upgraded.sync().ok and texts(upgraded) == ["From the laptop", "Kept"]


def test_it_refuses_a_newer_home_and_backup_and_reads_a_newer_export(
    old_version, old, store, tmp_path
):
    session = ClaudeSession(checkout(tmp_path / "shop"))
    session.exchange("Add refunds", "Added.", changing=["refunds.py"])
    session.end()
    transfer.backup(store, tmp_path / "backup")
    transfer.export(store, tmp_path / "export.jsonl")

    refused = old_version.command("doctor", "--repair")
    assert refused.code == 1 and "Upgrade hmsync" in refused.err
    places = (
        f"{str(tmp_path / 'backup')!r}, {store.recovery_key()!r}, home={str(tmp_path / 'new')!r}"
    )
    with pytest.raises(OldFailure, match="Upgrade hmsync"):
        old(f"hmsync.transfer.restore_backup({places})")
    assert (
        old(f"hmsync.transfer.import_path(store, {str(tmp_path / 'export.jsonl')!r}).failed") == 0
    )
    assert old.texts() == texts(store) != []
