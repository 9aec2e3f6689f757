"""Tests beside the real 0.1.0. They skip in a checkout that lacks the history."""

import subprocess
from contextlib import closing

import pytest

from tests.release.beside_old.old_version import OldVersion, unpack
from tests.support.sync import device, settle, start_relay  # noqa: F401


@pytest.fixture(scope="session")
def old_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hmsync-0.1.0")
    try:
        unpack(folder)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("0.1.0 is not in git's history here; in a clone, run `git fetch --unshallow`")
    return folder


@pytest.fixture
def old_version(old_source):
    with closing(OldVersion(old_source)) as version:
        yield version


@pytest.fixture
def old(old_version, scratch_user):
    """A device. Once it is closed, `device("old")` is the same one after an upgrade."""
    return old_version.device(scratch_user / "old")


@pytest.fixture(scope="session")
def old_relay(old_source, tmp_path_factory):
    """One process serves every test, each in spaces of its own."""
    with closing(OldVersion(old_source)) as version:
        yield version.relay(tmp_path_factory.mktemp("old-relay") / "relay")


@pytest.fixture(params=["old relay", "new relay"])
def relay(request, start_relay):  # noqa: F811
    return request.getfixturevalue("old_relay") if request.param == "old relay" else start_relay()


@pytest.fixture
def mixed(device, relay, old):  # noqa: F811
    """Ada, the admin of "acme", and Bob have this version. `old` is a third member, a writer."""
    ada, bob = device("ada"), device("bob")
    ada.connect(relay.url, token=relay.token, name="ada")
    ada.create_space("acme")
    bob.join(ada.invite(space="acme").code, name="bob")
    old(f"store.join({ada.invite(space='acme').code!r}, name='old')")
    settle(ada, bob, old)
    return ada, bob
