"""Starting, joining, recovering and leaving through a folder, alone or beside a relay."""

import shutil

import pytest

from hmsync import HmsyncError
from hmsync.api.services.folders import code_needs_folder, synced_folders
from hmsync.api.services.syncing import Syncing
from tests.support.folders import chunks_in, chunks_of, files_in, items_in
from tests.support.plaintext import raw_files
from tests.support.sync import eventually, settle, texts


def test_two_devices_share_their_memories_and_the_folder_shows_nothing(device, folder):
    a, b = device("a"), device("b")
    a.add("Orders live in Postgres")
    b.add("Deploys are on Tuesdays")
    created = a.connect_folder(folder, name="ada-lovelace")
    code = a.invite().code
    joined = b.connect_folder(folder, code=code)
    assert (created.action, len(created.recovery_key.split())) == ("created", 12)
    assert (joined.action, joined.recovery_key, joined.sync.ok) == ("joined", None, True)
    assert a.sync().ok
    assert texts(a) == texts(b) == ["Deploys are on Tuesdays", "Orders live in Postgres"]
    ids = [bytes.fromhex(id) for id in (a.spaces()[0].id, created.device, joined.device)]
    raw, names = raw_files(folder), str(files_in(folder))
    assert not any(secret in raw for secret in [b"Postgres", b"ada-lovelace", b"author", *ids])
    assert not any(id.hex()[:8] in names for id in ids)
    assert {path.suffix for path in files_in(folder)} == {".pack"}
    assert len({path.parent for path in files_in(folder)}) == 2


def test_two_first_devices_are_told_how_to_become_one(device, folder, tmp_path):
    a, b = device("a"), device("b")
    (unsynced := tmp_path / "unsynced").mkdir()
    a.connect_folder(folder)
    b.add("Only on b")
    b.connect_folder(unsynced)
    [second] = unsynced.iterdir()
    shutil.copytree(second, folder / second.name)
    a.sync()
    [told] = Syncing(a).take_unseen_alerts()
    assert f"{second.name} is a second memory" in told
    assert any(c.result == "warning" and "space leave personal" in c.next_step for c in a.doctor())

    b.leave_space("personal")
    b.connect_folder(folder, code=a.invite().code)
    shutil.rmtree(folder / second.name)
    settle(a, b)
    assert texts(a) == ["Only on b"] and a.spaces()[0].warnings == b.spaces()[0].warnings == []


def test_it_syncs_unasked(device, folder):
    a, b = device("a", settings=""), device("b", settings="")
    a.connect_folder(folder)
    b.connect_folder(folder, code=a.invite().code)
    a.add("Pushed by itself")
    eventually(lambda: texts(b) == ["Pushed by itself"])


def test_a_code_works_once_and_only_with_its_folder(couple, device, folder, tmp_path):
    a, _ = couple
    stale = shutil.copytree(folder, tmp_path / "stale")
    code = a.invite().code
    assert code_needs_folder(code)
    c = device("c")
    with pytest.raises(HmsyncError, match="--folder"):
        c.join(code)
    with pytest.raises(HmsyncError, match="has not arrived"):
        c.connect_folder(stale, code=code)
    assert c.spaces()[0].id is None
    assert "invite" in {each.kind for each in items_in(folder, a)}
    c.connect_folder(next(folder.iterdir()), code=code)  # the subfolder will do
    assert [relay.url for relay in c.relays()] == [str(folder)]
    assert "invite" not in {each.kind for each in items_in(folder, a)}
    with pytest.raises(HmsyncError, match="has been used"):
        device("d").connect_folder(folder, code=code)


def test_the_words_recover_until_they_are_replaced(couple, device, folder):
    a, _ = couple
    a.add("Kept")
    a.sync()
    c = device("c")
    assert c.connect_folder(folder, recovery_key=a.words).action == "recovered"
    assert texts(c) == ["Kept"]
    new = c.replace_recovery_key(old=a.words)
    d = device("d")
    with pytest.raises(HmsyncError, match="no memory for this recovery key"):
        d.connect_folder(folder, recovery_key=a.words)
    d.connect_folder(folder, recovery_key=new)
    assert texts(d) == ["Kept"]


def test_a_lost_database_is_rebuilt_from_the_folder(couple, device):
    a, _ = couple
    a.add("Kept")
    a.sync()
    a.close()
    for path in a.home.glob("memory.db*"):
        path.unlink()
    (a.home / "new-database").touch()
    again = device("a")
    assert Syncing(again).rebuild(None).ok
    assert texts(again) == ["Kept"]


def test_a_purge_reaches_the_packs_of_a_device_that_never_syncs_again(couple, device, folder):
    a, b = couple
    secret, _ = b.add("The password is hunter2"), b.add("Kept")
    settle(b, a)
    b.close()
    for path in files_in(folder):
        shutil.copy(path, path.with_stem(f"{path.stem} (conflicted copy)"))
    ciphertext = chunks_of(a, secret)
    assert ciphertext <= chunks_in(folder, a)
    a.forget(secret.id, purge=True)
    assert a.confirm_erasure()[0].confirmed == [str(folder)]
    assert not ciphertext & chunks_in(folder, a)
    c = device("c")
    c.connect_folder(folder, recovery_key=a.words)
    assert (texts(c), c.spaces()[0].gaps) == (["Kept"], 0)


def test_purged_files_that_are_put_back_are_erased_again(couple, folder, tmp_path):
    a, b = couple
    secret = a.add("The password is hunter2")
    settle(a, b)
    ciphertext, earlier = chunks_of(a, secret), shutil.copytree(folder, tmp_path / "earlier")
    a.forget(secret.id, purge=True)
    settle(a, b)
    shutil.copytree(earlier, folder, dirs_exist_ok=True)
    b.sync()
    assert texts(b) == []
    assert not ciphertext & chunks_in(folder, a)


def test_a_removed_device_reads_nothing_new_and_its_writes_do_not_count(couple, folder):
    a, b = couple
    b.add("Before")
    b.sync()
    a.remove_device(b.sync_status().device)
    a.add("After")
    a.sync()
    b.add("Too late")
    report = b.sync()
    assert (report.ok, report.relays[0].state) == (False, "refused")
    assert "removed" in report.relays[0].problem
    a.sync()
    assert (texts(a), texts(b)) == (["After", "Before"], ["Before", "Too late"])


def test_what_a_device_writes_unaware_of_its_removal_is_held(device, folder, tmp_path):
    a, b = device("a"), device("b")
    a.connect_folder(folder)
    code, copy = a.invite().code, tmp_path / "copy"
    id = b.connect_folder(shutil.copytree(folder, copy), code=code).device
    shutil.copytree(copy, folder, dirs_exist_ok=True)
    a.remove_device(id)
    b.add("Unaware")
    assert b.sync().ok
    shutil.copytree(copy, folder, dirs_exist_ok=True)
    assert a.sync().ok
    assert (texts(a), [entry.texts for entry in a.held()]) == ([], [["Unaware"]])


def test_a_device_that_leaves_tells_the_others(couple):
    a, b = couple
    b.add("Parting words")
    b.leave_space("personal")
    a.sync()
    assert (texts(a), len(a.devices()), b.relays()) == (["Parting words"], 1, [])


def test_a_folder_beside_a_relay_is_each_devices_own_setting(pair, relay, folder, device):
    a, b = pair
    assert a.connect_folder(folder).action == "added"
    assert "0.1.0" in a.relays()[1].notes[1]
    settle(b, a)
    assert [each.url for each in b.relays()] == [relay.url]
    assert "--folder" in b.spaces()[0].notes[0]
    assert "does not use a folder" in a.relays()[1].notes[1]

    c, code = device("c"), a.invite().code
    assert not code_needs_folder(code)
    c.connect_folder(folder, code=code)
    assert {each.url for each in c.relays()} == {relay.url, str(folder)}
    c.remove_relay(str(folder))
    assert a.create_space("acme").relays[0].url == relay.url
    assert len(a.relays(space="acme")) == 1
    with pytest.raises(HmsyncError, match="only `personal`"):
        a.add_relay(str(folder), space="acme")

    b.add_relay(str(folder))
    relay.stop()
    b.add("Through the folder")
    settle(b, a)
    assert texts(a) == ["Through the folder"]
    assert "Last heard from" in " ".join(a.relays()[1].notes)


def test_a_relay_can_take_over_from_a_folder(couple, relay, folder):
    a, b = couple
    with pytest.raises(HmsyncError, match="needs a relay"):
        a.create_space("acme")
    a.add_relay(relay.url, token=relay.token)
    b.sync()
    for store in couple:
        store.remove_relay(str(folder))
    shutil.rmtree(folder)
    a.add("Through the relay")
    settle(a, b)
    assert (texts(b), [each.url for each in b.relays()]) == (["Through the relay"], [relay.url])


def test_synced_folders_are_found(scratch_user, device):
    icloud = scratch_user / "Library/Mobile Documents/com~apple~CloudDocs"
    for path in (scratch_user / "Dropbox", icloud, scratch_user / "Notes/.stfolder"):
        path.mkdir(parents=True)
    (scratch_user / "OneDrive").write_text("not a folder")
    device("a").connect_folder("~/Dropbox")
    assert [(each.provider, each.path, each.in_use) for each in synced_folders()] == [
        ("Dropbox", scratch_user / "Dropbox", True),
        ("iCloud Drive", icloud, False),
        ("Syncthing", scratch_user / "Notes", False),
    ]
