"""Folders that are missing, closed, full or another's, and files that arrive badly."""

import errno
import os
import shutil
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from random import Random

import pytest

from hmsync import HmsyncError
from hmsync.sync.errors import RelayUnreachable
from hmsync.sync.folder import packs
from hmsync.sync.folder.files import Folder
from hmsync.sync.spaces.invites import decode_code
from tests.support.folders import Carrier, chunks_in, chunks_of, files_in, items_in
from tests.support.sync import settle, texts

SEEDS = int(os.environ.get("HMSYNC_TEST_FOLDER_SEEDS", "2"))


def fail_with(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_wrong_path_changes_nothing(device, tmp_path):
    a = device("a")
    (tmp_path / "file").touch()
    for path, problem in [
        (tmp_path / "absent", "is missing"),
        (tmp_path / "file", "is not a folder"),
        ("", "not a folder's path"),
        ("a\0b", "not a folder's path"),
        ("https://relay.example.org", "not a folder's path"),
        (None, "not a folder's path"),
    ]:
        with pytest.raises(HmsyncError, match=problem):
            a.connect_folder(path)
    assert (a.spaces()[0].id, (tmp_path / "absent").exists()) == (None, False)


def test_another_persons_folder_is_refused_and_left_alone(couple, device, folder, tmp_path):
    before, eve, newcomer = files_in(folder), device("eve"), device("new")
    (own := tmp_path / "own").mkdir()
    words = eve.connect_folder(own).recovery_key
    for attempt, problem in [
        (lambda: newcomer.connect_folder(folder), "already holds someone's memory"),
        (lambda: newcomer.connect_folder(folder, code=eve.invite().code), "another person's"),
        (lambda: newcomer.connect_folder(folder, recovery_key=words), "no memory for this"),
        (lambda: eve.connect_folder(folder), "another person's"),
    ]:
        with pytest.raises(HmsyncError, match=problem):
            attempt()
    assert files_in(folder) == before
    shutil.rmtree(own)
    shutil.copytree(folder, own)
    assert "another person's" in eve.sync().relays[0].problem


def test_an_unmounted_folder_is_not_written_to_and_deletes_nothing(couple, folder, tmp_path):
    a, b = couple
    a.add("Before")
    a.sync()
    drive = folder.rename(tmp_path / "drive")
    a.add("Meanwhile")
    assert "is missing" in a.sync().relays[0].problem
    folder.mkdir()
    report = a.sync()
    assert (report.ok, report.relays[0].state) == (False, "unreachable")
    assert "not mounted" in report.relays[0].problem
    folder.rmdir()
    drive.rename(folder)
    settle(a, b)
    assert texts(a) == texts(b) == ["Before", "Meanwhile"]


@pytest.mark.parametrize("whole", [True, False], ids=["all of it", "only the files"])
def test_an_emptied_folder_is_filled_again(couple, device, folder, whole):
    a, b = couple
    b.add("Kept")
    settle(b, a)
    for path in files_in(folder):
        path.unlink()
    if whole:
        shutil.rmtree(next(folder.iterdir()))
        assert not a.sync().ok
        a.connect_folder(folder)
    assert a.sync().ok
    c = device("c")
    c.connect_folder(folder, recovery_key=a.words)
    assert texts(a) == texts(c) == ["Kept"]


@pytest.mark.parametrize(
    ("code", "problem"),
    [(errno.ENOSPC, "is full"), (errno.EROFS, "read-only"), (errno.EACCES, "read-only")],
)
def test_a_folder_that_takes_no_writes_says_why_and_is_still_read(
    couple, device, folder, tmp_path, code, problem
):
    a, b = couple
    b.add("From b")
    b.sync()
    a.add("From a")
    (other := tmp_path / "other").mkdir()
    before, c, real = files_in(folder), device("c"), Path.open

    def open_for_reading(path, mode="r", *args, **kwargs):
        refused = "w" in mode and path.is_relative_to(tmp_path)
        return (fail_with(code) if refused else real)(path, mode, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", open_for_reading)
        report = a.sync()
        with pytest.raises(HmsyncError, match=problem):
            c.connect_folder(other)
    assert (report.ok, report.relays[0].state) == (False, "refused")
    assert problem in report.relays[0].problem
    assert (files_in(folder), list(other.iterdir()), c.relays()) == (before, [], [])
    assert texts(a) == ["From a", "From b"]
    settle(a, b)
    assert texts(b) == texts(a)


def test_a_purge_is_unconfirmed_while_a_pack_cannot_be_deleted(couple, folder):
    a, b = couple
    secret = b.add("The password is hunter2")
    settle(b, a)
    theirs, real = set(files_in(folder)), Path.unlink
    a.forget(secret.id, purge=True)
    with pytest.MonkeyPatch.context() as patch:
        refuse = fail_with(errno.EACCES)
        patch.setattr(Path, "unlink", lambda p, **k: (refuse if p in theirs else real)(p, **k))
        assert a.confirm_erasure()[0].unconfirmed == [str(folder)]
        count = len(files_in(folder))
        assert not a.sync().ok
        assert len(files_in(folder)) == count
    assert a.confirm_erasure()[0].confirmed == [str(folder)]


@pytest.mark.parametrize("arrival", ["partial", "preallocated", "placeholder"])
def test_status_is_behind_until_a_file_has_arrived_in_full(couple, folder, arrival):
    a, b = couple
    before = set(files_in(folder))
    a.add("On its way")
    a.sync()
    [path] = set(files_in(folder)) - before
    data, facts = path.read_bytes(), path.stat()
    if arrival == "placeholder":
        path.rename(path.with_name(f".{path.name}.icloud"))
    else:
        path.write_bytes(data[:100].ljust(len(data) if arrival == "preallocated" else 0, b"\0"))
        os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert not b.sync().ok
    assert (b.relays()[0].state, texts(b)) == ("behind", [])
    assert path.name in b.relays()[0].problem
    path.write_bytes(data)
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert b.sync().ok
    assert (b.relays()[0].state, b.relays()[0].problem) == ("in sync", None)
    assert texts(b) == ["On its way"]


def test_damaged_files_are_replaced_and_strangers_files_ignored(couple, device, folder):
    a, b = couple
    a.add("Kept")
    settle(a, b)
    damaged = files_in(folder)
    for path in damaged:
        path.write_bytes(path.read_bytes()[:-1])
    strangers = [damaged[0].with_name(name) for name in (".DS_Store", "desktop.ini", "my.pack")]
    for path in strangers:
        path.write_text("not ours")
    assert a.sync().ok
    assert b.sync().ok
    assert not any(path.exists() for path in damaged)
    assert all(path.exists() for path in strangers)
    c = device("c")
    assert c.connect_folder(folder, recovery_key=a.words).sync.ok
    assert texts(c) == ["Kept"]


def test_a_purge_reaches_both_packs_when_two_processes_merge_at_once(couple, device, folder):
    a, _ = couple
    secret, twin, write = a.add("The password is hunter2"), device("a"), Folder.write
    a.sync()
    ciphertext, raced = chunks_of(a, secret), []

    def write_after_the_twin(self, writer, data):
        if any(ciphertext & set(each.item.chunks) for each in packs.unseal(data, self.space).items):
            patch.undo()
            raced.append(twin.sync().ok)
        return write(self, writer, data)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Folder, "write", write_after_the_twin)
        for number in takewhile(lambda _: not raced, range(60)):
            a.add(f"Memory {number}")
            a.sync()
    assert raced == [True]
    assert sum(not ciphertext.isdisjoint(each.item.chunks) for each in items_in(folder, a)) == 2
    a.forget(secret.id, purge=True)
    assert a.confirm_erasure()[0].confirmed
    assert not ciphertext & chunks_in(folder, a)


def test_what_a_crash_left_half_written_is_deleted_once_it_is_old(couple, folder):
    own = files_in(folder)[0].parent
    old, recent = (own / f"~syncthing~{digit * 32}.tmp" for digit in "01")
    for path in (old, recent):
        path.write_bytes(b"half")
    os.utime(old, (0, 0))
    couple[0].add("Anything")
    assert couple[0].sync().ok
    assert (old.exists(), recent.exists()) == (False, True)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_devices_agree_however_the_files_arrive(device, tmp_path, seed):
    random, roots = Random(seed), [tmp_path / name for name in "abc"]
    stores, carrier = [device(root.name) for root in roots], Carrier(roots, Random(seed))
    for root in roots:
        root.mkdir()
    words = stores[0].connect_folder(roots[0]).recovery_key
    for store, root in zip(stores[1:], roots[1:], strict=True):
        code = stores[0].invite().code
        carrier.finish()
        store.connect_folder(root, code=code)

    written, erased = {}, set()
    for step in range(150):
        store, chance = random.choice(stores), random.random()
        if chance < 0.45:
            written[store.add(f"Memory {step}").id] = f"Memory {step}"
        elif chance < 0.5 and (held := sorted(store.list(), key=lambda memory: memory.text)):
            erased |= purge(store, random.choice(held), written)
        elif chance < 0.53:
            carrier.lose_a_file()
        elif chance < 0.55:
            with suppress(RelayUnreachable):  # the keys change, so entries can precede their roster
                store.withdraw_invite(decode_code(store.invite().code).keys().public.hex())
        elif chance < 0.85:
            carrier.step()
        store.sync()

    for _ in range(10):
        settle(*stores)
        if not carrier.finish():
            break
    else:
        pytest.fail("the folder never came to rest")
    (fresh := device("fresh")).connect_folder(roots[0], recovery_key=words)
    for store in (*stores, fresh):
        assert store.sync().ok
        space = store.spaces()[0]
        assert (texts(store), space.gaps, space.unreadable) == (sorted(written.values()), 0, 0)
    assert not any(erased & chunks_in(root, fresh) for root in roots)


def purge(store, memory, written):
    """Returns its ciphertext."""
    ciphertext = chunks_of(store, memory)
    store.forget(memory.id, purge=True)
    written.pop(memory.id, None)
    return ciphertext
