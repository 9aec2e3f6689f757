"""Syncing through a folder, from the command line."""

import shutil
from functools import partial

import pytest

from hmsync.api.services.folders import synced_folders


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Dropbox").mkdir()
    return tmp_path / "Dropbox"


def test_a_first_device_makes_a_folder_only_inside_a_synced_one(cli, scratch_user):
    (scratch_user / "Dropbox").mkdir()
    assert "is missing" in cli("connect", "--folder", "~/Dropbx").err
    assert cli("connect", "--folder", "~/Dropbox/memory").code == 0
    assert [path.name for path in scratch_user.glob("Drop*/*")] == ["memory"]
    assert [each.path.name for each in synced_folders() if each.in_use] == ["memory"]


def test_two_devices_and_what_they_are_told(cli, folder, tmp_path):
    a, b, c = (partial(cli, home=tmp_path / name) for name in "abc")
    words = a("connect", "--folder", folder, "--json").json["recovery_key"]
    secret = a("add", "The password is hunter2", "--json").json["id"]
    a("add", "Kept")
    assert b("connect", "--folder", folder, "--code", a("invite", "--json").json["code"]).code == 0

    for command in ("status", "doctor"):
        said = b(command).out
        assert "only this device's copy" in said
        assert "Last heard from" in said
    assert "version history" in b("forget", secret, "--purge", "--yes").out
    assert c("connect", "--folder", folder, "--recover", words).code == 0
    assert [memory["text"] for memory in c("list", "--json").json] == ["Kept"]

    assert c("relay", "remove", folder).code == 0
    assert "does not use a folder" in a("status").out
    assert "A folder is in use on" in c("status").out


def test_an_emptied_folder_fails_with_the_command_that_mends_it(cli, folder):
    cli("connect", "--folder", folder)
    cli("add", "Kept")
    shutil.rmtree(next(folder.iterdir()))
    failed = cli("sync")
    assert failed.code == cli("doctor").code == 1
    assert f"hmsync connect --folder {folder}" in failed.err
    assert cli("connect", "--folder", folder).code == cli("sync").code == 0
    assert len(cli("list", "--json").json) == 1
