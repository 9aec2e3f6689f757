"""What each release offered and wrote must work in this version. Its keys are throwaway ones."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from hmsync import Store, transfer
from tests.release.contents import RELAY_PORT, contents
from tests.release.surface import surface
from tests.support.clock import FakeClock
from tests.support.relay import ThreadRelay

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


class Release:
    def __init__(self, folder):
        self.folder = folder
        expected = json.loads((folder / "expected.json").read_text())
        self.words, self.memories = expected["recovery_key"], expected["memories"]
        self.clock = FakeClock(datetime.fromisoformat(expected["at"]))

    def assert_whole_in(self, store, ignoring=()):
        found = contents(store)
        assert found.keys() == self.memories.keys()
        for id, memory in self.memories.items():
            # Later versions may add fields, and may fade memories differently.
            fields = memory.keys() - {"retention", *ignoring}
            assert {f: found[id][f] for f in fields} == {f: memory[f] for f in fields}
        assert store.search("postgres", project="shop")[0].memory.title == "Database"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return Release(request.param)


def test_no_public_name_is_gone(release):
    assert set((release.folder / "surface.txt").read_text().splitlines()) - surface() == set()


def test_its_home_opens_whole(release, tmp_path):
    shutil.unpack_archive(release.folder / "home.zip", tmp_path)
    with Store(tmp_path, release.clock) as store:
        release.assert_whole_in(store)
        assert [news.message for news in store.announcements()] == ["Freeze starts on Monday"]
        assert store.add("and takes new memories", space="acme").author == "admin"


def test_what_it_imported_is_not_imported_again(release, tmp_path):
    for part in ("home", "sources"):
        shutil.unpack_archive(release.folder / f"{part}.zip", tmp_path / part)
    with Store(tmp_path / "home", release.clock) as store:
        report = transfer.import_path(store, tmp_path / "sources", project="imported")
        assert (report.added, report.problems) == (0, [])
        release.assert_whole_in(store)


def test_its_backup_restores_whole(release, tmp_path):
    transfer.restore_backup(release.folder / "backup", release.words, home=tmp_path / "home")
    (tmp_path / "home" / "settings.toml").write_text("[sync]\nautomatic = false\n")
    with Store(tmp_path / "home", release.clock) as store:
        release.assert_whole_in(store)


def test_its_export_imports_whole(release, open_store):
    store = open_store(clock=release.clock)
    assert transfer.import_path(store, release.folder / "export.jsonl").problems == []
    release.assert_whole_in(store, ignoring=("author", "space"))


def test_its_relay_database_gives_a_new_device_everything(release, open_store, tmp_path):
    shutil.unpack_archive(release.folder / "relay.zip", tmp_path / "relay")
    store = open_store(clock=release.clock)
    with ThreadRelay(tmp_path / "relay", port=RELAY_PORT) as relay, store:
        store.recover(relay.url, release.words)
        assert store.sync().ok
        release.assert_whole_in(store)
