"""What each release offered and wrote must work in this version. Its keys are throwaway ones."""

import json
import shutil
import sys
from datetime import datetime
from pathlib import Path

import pytest

from hmsync import Store, transfer
from tests.relay.test_commands import value
from tests.release.contents import FIRST_RELAY_PORT, contents, reports
from tests.release.surface import surface
from tests.support.agents import HostSession
from tests.support.clock import FakeClock
from tests.support.relay import ThreadRelay
from tests.support.sync import texts

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


class Release:
    def __init__(self, folder):
        self.folder = folder
        self.expected = expected = json.loads((folder / "expected.json").read_text())
        self.words, self.memories = expected["recovery_key"], expected["memories"]
        self.clock = FakeClock(datetime.fromisoformat(expected["at"]))

    def unpacked(self, part, parent):
        shutil.unpack_archive(self.folder / f"{part}.zip", parent / part)
        return parent / part

    def relay(self, data):
        port = self.expected.get("relay_port", FIRST_RELAY_PORT)
        return ThreadRelay(data, port=port, clock=self.clock().timestamp)

    def assert_whole_in(self, store):
        self.assert_memories_in(store)
        assert set(self.expected.get("reports", ())) - set(reports(store)) == set()

    def assert_memories_in(self, store, ignoring=()):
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


@pytest.fixture(
    params=[each for each in RELEASES if each.name != "0.1.0"], ids=lambda folder: folder.name
)
def later_release(request):
    """One after 0.1.0, whose folder holds more."""
    return Release(request.param)


def test_no_public_name_is_gone(release):
    assert set((release.folder / "surface.txt").read_text().splitlines()) - surface() == set()


def test_its_home_opens_whole(release, tmp_path):
    with Store(release.unpacked("home", tmp_path), release.clock) as store:
        release.assert_whole_in(store)
        assert [news.message for news in store.announcements()] == ["Freeze starts on Monday"]
        assert store.add("and takes new memories", space="acme").author == "admin"


def test_its_vectors_are_searched_and_not_made_again(real_model, release, tmp_path):
    with Store(release.unpacked("home", tmp_path), release.clock) as store:
        assert store.index().embedded == 0
        assert store.search("chicken yolks")[0].memory.text == "Two eggs"


def test_what_it_imported_is_not_imported_again(release, tmp_path):
    with Store(release.unpacked("home", tmp_path), release.clock) as store:
        report = transfer.import_path(
            store, release.unpacked("sources", tmp_path), project="imported"
        )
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
    release.assert_memories_in(store, ignoring=("author", "edited_by", "space", "version"))


def test_its_relay_database_and_codes_let_new_devices_in(
    release, open_store, tmp_path, monkeypatch
):
    """It is one test because only one relay can have the port."""
    with release.relay(release.unpacked("relay", tmp_path)) as relay:
        with open_store(clock=release.clock) as store:
            store.recover(relay.url, release.words)
            assert store.sync().ok
            release.assert_whole_in(store)
        if "access_key" not in release.expected:
            return
        shared = sorted(m["text"] for m in release.memories.values() if m["space"] == "acme")
        with open_store("dana", release.clock) as dana:
            dana.join(release.expected["invite"])
            assert texts(dana) == shared
        with open_store("newcomer", release.clock) as newcomer:
            assert newcomer.connect(relay.url, token=release.expected["relay_token"]).sync.ok
        monkeypatch.setenv("HMSYNC_ACCESS_KEY", release.expected["access_key"])
        with open_store("job", release.clock) as job:
            assert texts(job) == shared


def test_its_relay_backup_restores_whole(later_release, tmp_path):
    original = later_release.relay(later_release.unpacked("relay", tmp_path))
    restored = later_release.relay(tmp_path / "restored")
    value(original, "migrate")
    value(restored, "restore", later_release.folder / "relay-backup")
    assert restored.items() == original.items() != {}
    for listing in (("space", "list"), ("token", "list")):
        assert value(restored, *listing) == value(original, *listing)


def test_its_synced_folder_gives_a_new_device_everything(later_release, open_store, tmp_path):
    store, words = (
        open_store(clock=later_release.clock),
        later_release.expected["folder_recovery_key"],
    )
    store.connect_folder(later_release.unpacked("synced", tmp_path), recovery_key=words)
    assert texts(store, status="any") == ["Kept in a folder"]


def test_its_project_stays_linked_and_its_spool_is_taken_up(
    later_release, cli, tmp_path, monkeypatch
):
    home, project = (later_release.unpacked(part, tmp_path) for part in ("home", "project"))
    monkeypatch.chdir(project)
    assert cli("project", "show", "--json", home=home).json["link"] == "linked"
    # The rules in its marked block are known for the team's, and not imported as the file's own.
    assert cli("import", "CLAUDE.md", "--dry-run", "--json", home=home).json["added"] == 0

    HostSession(project, id="next", home=home).exchange("Is it taken up?", "Yes.")
    with Store(home, later_release.clock) as store:
        assert "Is the spool kept?" in store.list(session="spooled", kind="exchange")[0].text
        assert store.shown("one") != []


@pytest.mark.skipif(sys.platform != "linux", reason="the files are where Linux keeps them")
def test_what_it_installed_is_renewed_with_no_double_and_removed(
    later_release, cli, scratch_user, monkeypatch
):
    def holding(text):
        files = (path for path in scratch_user.rglob("*") if path.is_file())
        return [
            p
            for p in files
            if not p.is_relative_to(scratch_user / "hmsync") and text in p.read_bytes()
        ]

    shutil.unpack_archive(later_release.folder / "user.zip", scratch_user)
    monkeypatch.setenv("PATH", "")
    assert holding(b"/srv/memory")
    assert cli("install").code == 0 and holding(b"/srv/memory") == []
    assert cli("uninstall").code == 0 and holding(b"hmsync") == []
