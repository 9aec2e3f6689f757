"""What came after 0.1.0 either works beside it, or tells the person to upgrade."""

import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from hmsync.api.services.pairing import Pairing
from hmsync.sync.errors import RelayRefused
from tests.release.beside_old.old_version import OldFailure
from tests.support.agents import SHOP, ClaudeSession, checkout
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


def test_a_lock_holds_against_an_old_device_and_new_names_reach_it(mixed, old):
    ada, _ = mixed
    rule = ada.add(RULE, space="acme")
    ada.rename_member("me", "Ada L.")
    settle(ada, old)
    assert old.texts() == [RULE] and old("store.spaces()[1].unreadable") == 0
    ada.lock(rule.id)
    settle(ada, old)
    with pytest.raises(OldFailure, match="Upgrade hmsync"):
        old(f"store.edit({rule.id!r}, text='Anything goes')")


def test_a_job_shares_a_space_with_an_old_admin_who_can_end_its_key(mixed, old, tmp_path):
    def job(name, *arguments):
        with mock.patch.dict(os.environ, HMSYNC_ACCESS_KEY=key):
            return hmsync(*arguments, home=tmp_path / name)

    ada, _ = mixed
    key = ada.create_access_key(space="acme", role="writer", name="ci").key
    ada.set_role("old", "admin", space="acme")
    old(f"store.add({RULE!r}, kind='rule', space='acme')")
    settle(ada, old)
    assert RULE in job("first", "brief").out
    assert job("second", "add", "Warm the cache first").code == 0
    old.sync()
    assert old("[memory.author for memory in store.list(kind='note')]") == ["ci"]

    old("store.remove_member('ci', space='acme')")
    old.sync()
    assert "has been revoked" in job("third", "brief").err


@pytest.fixture
def laptop(device, start_relay, old):
    """A device of this version, whose owner's other device is `old`."""
    relay, laptop = start_relay(), device("laptop")
    laptop.connect(relay.url, token=relay.token)
    old(f"store.join({laptop.invite().code!r})")
    return laptop


def test_a_sessions_work_reaches_an_old_device_and_both_may_sleep_on_it(
    laptop, old, device, tmp_path
):
    session = ClaudeSession(checkout(tmp_path / "shop"), home=laptop.home)
    session.exchange("Add refunds. We decided to use Stripe.", "Added.", changing=["refunds.py"])
    session.exchange("i like option 3, 2.", "The fix is straightforward.")
    session.end()
    assert hmsync("session", "pause", session.id, home=laptop.home).code == 0
    settle(laptop, old)
    briefing = old(f"store.brief({SHOP!r})")
    assert "refunds.py" in briefing and "Stripe" in briefing and "paused" not in briefing
    assert old(f"hmsync.transfer.import_path(store, {str(session.transcript)!r}).added") == 0

    for _ in range(3):  # Neither may keep undoing what the other has done.
        changes = old("len(store.sleep().changes)")
        settle(old, laptop)
        changes += len(laptop.sleep().changes)
        settle(laptop, old)
    assert changes == 0 and old.texts() == texts(laptop)
    assert texts(laptop, kind="decision") == ["We decided to use Stripe."]
    old.close()
    assert device("old").sessions()[0].files == ["refunds.py"]


def test_uses_that_are_shared_in_a_batch_count_on_an_old_device(laptop, old):
    id = laptop.add("Staging is on port 8081").id
    for _ in range(30):
        laptop.search("staging")
    laptop.sleep()
    settle(laptop, old)
    export = old("''.join(hmsync.transfer.export_lines(store))")
    assert '"recalled":30' in export and id in export
