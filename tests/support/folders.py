"""Folders that devices sync through, and a sync program that does its job badly."""

import builtins
import io
from contextlib import contextmanager
from pathlib import Path

import pytest

from hmsync.sync.folder import packs
from tests.support.sync import settle


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Drop box").mkdir()
    return tmp_path / "Drop box"


@pytest.fixture
def couple(device, folder):
    """Two devices of one person, which see one folder, as on a network drive."""
    a, b = device("a"), device("b")
    a.words = a.connect_folder(folder, name="ada").recovery_key
    b.connect_folder(folder, code=a.invite().code)
    settle(a, b)
    return a, b


def files_in(root):
    return sorted(path for path in root.rglob("*") if path.is_file())


def chunks_of(store, memory):
    """A memory's ciphertext."""
    with store._device.core.db.read() as sql:
        found = list(sql.execute("SELECT body FROM sync_chunks WHERE memory = ?", (memory.id,)))
    assert found
    return {body for (body,) in found}


def items_in(root, store):
    """All that a member could get out of the folder's files, but for Syncthing's own."""
    space = bytes.fromhex(store.spaces()[0].id)
    paths = (path for path in files_in(root) if not path.name.startswith(".syncthing."))
    return [each for path in paths for each in packs.unseal(path.read_bytes(), space).items]


def chunks_in(root, store):
    return {chunk for each in items_in(root, store) for chunk in each.item.chunks}


@contextmanager
def opened_under(root):
    """Yields a list that gains each file that is opened there."""
    opened, real = [], io.open

    def counting(file, *args, **kwargs):
        if not isinstance(file, int) and Path(file).is_relative_to(root):
            opened.append(file)
        return real(file, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(io, "open", counting)
        patch.setattr(builtins, "open", counting)
        yield opened


class Carrier:
    """Keeps several copies of a folder alike: in the end, and in any order."""

    def __init__(self, roots, random):
        self.roots, self.random = roots, random
        self.cloud = {}
        self.ranks = {}  # names are random, so it goes by when it first saw each
        self.delivered = {root: {} for root in roots}  # what it last left in each copy

    def step(self):
        """Takes up some of one copy's changes, and delivers some of the others' to it."""
        root = self.random.choice(self.roots)
        self._upload(root, 0.6)
        for name in self._due(root):
            if self.random.random() < 0.6:
                self._deliver(root, name, self.random.choice([*FAULTS, None, None, None]))

    def lose_a_file(self):
        if self.cloud:
            del self.cloud[self.random.choice(sorted(self.cloud, key=self.ranks.get))]

    def finish(self):
        """Returns whether there was anything to carry."""
        for root in self.roots:
            self._upload(root, 1)
        due = [(root, name) for root in self.roots for name in self._due(root)]
        for root, name in due:
            self._deliver(root, name, None)
        return bool(due)

    def _upload(self, root, share):
        paths = sorted(files_in(root), key=lambda path: path.stat().st_mtime_ns)
        here = {p.relative_to(root).as_posix(): p for p in paths if not p.name.startswith(".")}
        for name in here:
            self.ranks.setdefault(name, len(self.ranks))
        delivered = self.delivered[root]
        for name in sorted(here.keys() ^ delivered.keys(), key=self.ranks.get):
            if self.random.random() >= share:
                continue
            if name in here:
                self.cloud[name] = delivered[name] = here[name].read_bytes()
            elif not _placeholder(root / name).exists():
                self.cloud.pop(name, None)
                del delivered[name]

    def _due(self, root):
        delivered = self.delivered[root]
        return [name for name in self.ranks if self.cloud.get(name) != delivered.get(name)]

    def _deliver(self, root, name, fault):
        path, data, delivered = root / name, self.cloud.get(name), self.delivered[root]
        path.parent.mkdir(parents=True, exist_ok=True)
        _placeholder(path).unlink(missing_ok=True)
        if data is None:
            path.unlink(missing_ok=True)
            del delivered[name]
        elif fault == "placeholder":
            path.unlink(missing_ok=True)
            _placeholder(path).write_bytes(b"bplist00")
            delivered[name] = b""
        else:
            half = data[: len(data) // 2]
            written = {"partial": half, "empty": b"", "preallocated": half.ljust(len(data), b"\0")}
            delivered[name] = written.get(fault, data)
            path.write_bytes(delivered[name])
            if fault == "conflict" and len(path.name) < 80:
                path.with_stem(path.stem + self.random.choice(CONFLICTS)).write_bytes(data)


FAULTS = ("partial", "empty", "preallocated", "placeholder", "conflict")
CONFLICTS = (" (Ada's conflicted copy 2026-03-02)", ".sync-conflict-20260302-090000-ABCDEFG", " 2")


def _placeholder(path):
    return path.with_name(f".{path.name}.icloud")
