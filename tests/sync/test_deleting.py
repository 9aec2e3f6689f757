"""Deleting a space, from its relays too."""

import pytest

from hmsync.api.services.space_deletion import SpaceDeletion
from hmsync.model.errors import NotAllowed
from hmsync.sync.client import RelayClient
from hmsync.sync.errors import BadInvite, RelayRefused, RelayUnreachable
from hmsync_protocol.messages import ERASE, Erase
from hmsync_relay import deleting
from hmsync_relay.errors import Refused
from hmsync_relay.relay import Relay
from tests.relay.conftest import cluster, database_url  # noqa: F401
from tests.support.sync import settle, texts


def entries(relay, space):
    return len(relay.sql("SELECT 1 FROM places WHERE log = 1 AND space = $1", space))


def id_of(store, name):
    return bytes.fromhex(next(space.id for space in store.spaces() if space.name == name))


def erase_as(store, relay, space):
    sync = store._device.sync
    client = RelayClient(sync.scheduler.runtime.http.post, relay.url, sync.replicas.own_keys())
    return client.call(ERASE, Erase(space), Erase)


def test_it_leaves_the_relay_and_members_are_told(team, relay, device):
    ada, bob, _ = team
    ada.add("mine")
    bob.add("ours", space="acme")
    settle(bob, ada)
    acme, code = id_of(ada, "acme"), ada.invite(space="acme").code
    before = relay.items()

    report = SpaceDeletion(ada).delete("acme")
    assert (report.erased, report.unconfirmed) == ([relay.url], [])
    assert [space.name for space in ada.spaces()] == ["personal"]
    assert texts(ada) == ["mine"]
    gone = [item for id, item in before.items() if id not in relay.items()]
    stored = relay.stored_bytes()
    assert gone and not any(chunk in stored for item in gone for chunk in item.chunks)

    bob.add("too late", space="acme")
    settle(bob, ada)
    assert entries(relay, acme) == 0
    assert bob.spaces()[1].role is None
    assert "deleted by an admin" in bob.sync().relays[0].problem
    bob.leave_space("acme")
    assert len(bob.spaces()) == len(ada.spaces()) == 1
    with pytest.raises(BadInvite):
        device("late").join(code)


def test_only_an_admin_can_and_only_once_nobody_is_in_it(team, relay):
    ada, bob, _ = team
    acme = id_of(ada, "acme")
    with pytest.raises(NotAllowed, match="Only an admin"):
        SpaceDeletion(bob).delete("acme")
    for store in (ada, bob):
        with pytest.raises(RelayRefused, match="may not"):
            erase_as(store, relay, acme)
    with pytest.raises(NotAllowed, match="out of 'acme'"):
        SpaceDeletion(ada).delete("personal")
    assert entries(relay, acme)


def test_a_relay_that_is_down_is_reported_and_asked_again(team, relay, start_relay):
    ada, second = team[0], start_relay()
    ada.add_relay(second.url, token=second.token, space="acme")
    acme = id_of(ada, "acme")
    relay.stop()
    second.stop()
    with pytest.raises(RelayUnreachable, match="Nothing was changed"):
        SpaceDeletion(ada).delete("acme")
    assert ada.spaces()[1].role == "admin"

    relay.start()
    report = SpaceDeletion(ada).delete("acme")
    assert (report.erased, [left.url for left in report.unconfirmed]) == ([relay.url], [second.url])
    second.start()
    assert SpaceDeletion(ada).delete("acme").erased == [relay.url, second.url]
    assert entries(second, acme) == 0


def test_nothing_is_erased_that_this_device_has_not_read(pair, monkeypatch):
    a, b = pair
    b.add("on a laptop that is then lost")
    b.sync()
    answer = Relay.sync

    async def busy_until_the_removal(self, caller, request):
        if not any(space.records for space in request.spaces):
            raise Refused("unavailable", "Busy.")
        return await answer(self, caller, request)

    with monkeypatch.context() as patched, pytest.raises(RelayUnreachable, match="Nothing was"):
        patched.setattr(Relay, "sync", busy_until_the_removal)
        SpaceDeletion(a).delete("personal")
    assert SpaceDeletion(a).delete("personal").erased
    assert texts(a) == ["on a laptop that is then lost"]


def test_personal_is_erased_and_stays_here(device, start_relay, database_url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(deleting, "PLACES_AT_ONCE", 2)
    relay, former, ada = start_relay(database_url=database_url), start_relay(), device("ada")
    ada.connect(relay.url, token=relay.token)
    ada.add_relay(former.url, token=former.token)
    ada.remove_relay(former.url)
    ada.add("kept")
    ada.sync()
    personal = id_of(ada, "personal")
    report = SpaceDeletion(ada).delete("personal")
    assert [left.url for left in report.out_of_reach] == [former.url]
    assert entries(relay, personal) == 0
    assert texts(ada) == ["kept"]
    assert ada.connect(relay.url, token=relay.token).sync.ok


def test_a_folder_is_not_said_to_be_erased(device, tmp_path):
    a, b = device("a"), device("b")
    a.connect_folder(tmp_path)
    b.connect_folder(tmp_path, code=a.invite().code)
    settle(a, b)
    report = SpaceDeletion(a).delete("personal")
    assert (report.erased, [left.url for left in report.out_of_reach]) == ([], [str(tmp_path)])
    b.sync()
    assert b.spaces()[0].role is None


def test_a_folder_that_missed_the_deletion_is_asked_again(pair, tmp_path):
    a, b = pair
    folder = tmp_path / "drive"
    folder.mkdir()
    for store in pair:
        store.connect_folder(folder)
    settle(a, b)
    unmounted = folder.rename(tmp_path / "elsewhere")
    assert [left.url for left in SpaceDeletion(a).delete("personal").unconfirmed] == [str(folder)]
    unmounted.rename(folder)
    packs = set(folder.rglob("*.pack"))
    assert SpaceDeletion(a).delete("personal").unconfirmed == []
    assert set(folder.rglob("*.pack")) > packs


def test_a_senior_admins_concurrent_removal_overturns_it(team, relay):
    ada, bob, cy = team
    ada.set_role("bob", "admin", space="acme")
    ada.add("ours", space="acme")
    settle(ada, bob)
    relay.stop()
    ada.remove_member("bob", space="acme", force=True)
    relay.start()
    assert SpaceDeletion(bob).delete("acme").erased
    settle(ada, cy)
    assert [member.name for member in cy.members(space="acme")] == ["ada", "cy"]
    assert texts(cy) == ["ours"]
