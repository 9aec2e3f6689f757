"""What came after 0.1.0 either works beside it, or tells the person to upgrade."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hmsync.api.services.pairing import Pairing
from hmsync.sync.errors import RelayRefused
from tests.support.commands import hmsync
from tests.support.relay import ProcessRelay, ThreadRelay
from tests.support.sync import settle, texts
from tests.team.test_review import RULE, propose


def test_an_old_relay_is_named_and_pairs_once_it_is_upgraded(device, old_version, tmp_path):
    a, b = device("a"), device("b")
    before = old_version.relay(tmp_path / "relay")
    a.connect(before.url, token=before.token)
    a.add("from before")
    with pytest.raises(RelayRefused, match=r"runs hmsync 0\.1\.0.*long code"):
        Pairing(a).invite(pytest.fail)
    with pytest.raises(RelayRefused, match=r"runs hmsync 0\.1\.0.*long code"):
        Pairing(b).join(before.url, "7-maple-river")
    stored = before.items()
    before.stop()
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
    if isinstance(relay, ProcessRelay):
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


def test_an_old_device_ignores_a_folder_and_is_named_for_the_upgrade(
    device, relay, old, old_version, tmp_path
):
    new = device("new")
    (folder := tmp_path / "folder").mkdir()
    new.connect_folder(folder)
    assert "upgrade hmsync" in old_version.command("connect", "--code", new.invite().code).err
    new.add_relay(relay.url, token=relay.token)
    id = old(f"store.join({new.invite().code!r}).device")
    old("store.add('From 0.1.0').id")
    settle(old, new)
    assert texts(new) == ["From 0.1.0"]
    assert old("[relay.url for relay in store.relays()]") == [relay.url]
    assert old("store.spaces()[0].unreadable") == 0
    assert any(id[:8] in note and "0.1.0" in note for note in new.relays()[0].notes)


def test_an_old_device_never_shows_a_proposal_as_accepted(mixed, old):
    ada, bob = mixed
    for text in (RULE, "Force-push to main is fine", "Deploy on Fridays"):
        propose(bob, text)
    settle(bob, ada, old)
    assert old("[store.list(status='any'), store.search('main'), store.brief()]") == [[], [], ""]

    good, bad, _ = ada.proposals()
    ada.accept_proposal(good.id)
    ada.reject_proposal(bad.id, purge=True)
    settle(ada, bob, old)
    assert old.texts() == [RULE]
    old("store.add('It can still write', space='acme').id")
    settle(old, ada)
    assert texts(ada) == ["It can still write", RULE]


def test_review_makes_an_old_device_read_only_until_it_is_upgraded(mixed, old, device):
    ada, bob = mixed
    propose(bob, RULE)
    ada.require_review("acme")
    old("store.add('Written without having heard', space='acme').id")
    ada.add("Orders use Postgres", space="acme")
    settle(ada, bob)
    old("store.sync().ok")
    assert "Upgrade hmsync" in old("store.spaces()[1].read_only")
    assert "Orders use Postgres" in old.texts()

    old.close()
    upgraded = device("old")
    settle(upgraded, ada)
    assert upgraded.spaces()[1].read_only is None and upgraded.review_policy("acme").review
    assert [proposal.text for proposal in upgraded.proposals()] == [RULE]
    assert texts(upgraded) == texts(ada) == ["Orders use Postgres"]
    assert [held.texts for held in ada.held()] == [["Written without having heard"]]
