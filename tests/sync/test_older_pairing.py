"""Pairing, deleting and a team member's devices, beside devices and relays of 0.1.0."""

# ruff: noqa: F401, F811

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hmsync.api.services.pairing import Pairing
from hmsync.sync.errors import RelayRefused
from tests.support.commands import hmsync
from tests.support.relay import ProcessRelay, ThreadRelay
from tests.support.sync import texts
from tests.sync.test_older_version import OLD, old, pytestmark, relay


def test_an_old_relay_is_named_and_pairs_once_it_is_upgraded(device, tmp_path, monkeypatch):
    a, b = device("a"), device("b")
    monkeypatch.setattr(sys, "executable", OLD)
    with ProcessRelay(tmp_path / "relay") as before:
        a.connect(before.url, token=before.token)
        a.add("from before")
        with pytest.raises(RelayRefused, match=r"runs hmsync 0\.1\.0.*long code"):
            Pairing(a).invite(pytest.fail)
        with pytest.raises(RelayRefused, match=r"runs hmsync 0\.1\.0.*long code"):
            Pairing(b).join(before.url, "7-maple-river")
        stored = before.items()
    with ThreadRelay(tmp_path / "relay", port=before.port) as after, ThreadPoolExecutor() as pool:
        assert after.items() == stored
        Pairing(a).invite(lambda shown: pool.submit(Pairing(b).join, shown.relay, shown.code))
    assert texts(b) == ["from before"]


def test_a_deletion_shuts_an_old_device_out_and_is_not_overstated(device, relay, old):
    ada = device("ada")
    ada.connect(relay.url, token=relay.token)
    ada.create_space("acme")
    ada.add("ours", space="acme")
    old(f"store.join({ada.invite(space='acme').code!r})")
    acme = bytes.fromhex(ada.spaces()[1].id)

    outcome = hmsync("space", "delete", "acme", "--yes", home=ada.home)
    if relay.process.args[0] == OLD:
        assert outcome.code == 1 and "Deleted" not in outcome.out
        assert f"hmsync-relay space delete {acme.hex()[:12]}" in outcome.out
        ada.leave_space("acme")
    else:
        assert outcome.code == 0
    old("store.sync()")
    assert "removed from the space" in old("store.spaces()[1].read_only")
    kept = relay.sql("SELECT 1 FROM places WHERE log = 1 AND space = $1", acme)
    assert bool(kept) == bool(outcome.code)
    old("store.leave_space('acme')")
    assert old.texts() == []


def test_a_team_members_second_device_may_be_old(device, relay, old):
    ada, bob = device("ada"), device("bob")
    ada.connect(relay.url, token=relay.token)
    ada.create_space("acme")
    ada.add("ours", space="acme")
    bob.join(ada.invite(space="acme").code)
    assert old(f"store.join({bob.invite().code!r}).recovery_key") is None
    assert old.texts() == ["ours"]
