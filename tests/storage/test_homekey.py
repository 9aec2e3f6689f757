import threading

import keyring
import pytest
from keyring.backend import KeyringBackend

from hmsync import Store
from hmsync.model.errors import HomeLocked, UpgradeNeeded
from hmsync.storage import homekey, system_keyring


class ScratchKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        self.secrets = {}
        self.fault = None
        self.released = threading.Event()

    def get_password(self, service, username):
        if self.fault == "raises":
            raise RuntimeError("locked")
        if self.fault == "hangs":
            self.released.wait()
        return None if self.fault else self.secrets.get(username)

    def set_password(self, service, username, password):
        self.secrets[username] = password

    def delete_password(self, service, username):
        del self.secrets[username]


@pytest.fixture
def scratch_keyring(monkeypatch):
    backend, before = ScratchKeyring(), keyring.get_keyring()
    keyring.set_keyring(backend)
    yield backend
    backend.released.set()
    keyring.set_keyring(before)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def remember(home):
    with Store(home) as store:
        store.add("the pelican")


def recalled(home):
    with Store(home) as store:
        return [memory.text for memory in store.list()]


def test_without_a_keyring_the_key_is_in_an_owner_only_file(home):
    remember(home)
    assert homekey.read_key_file(home).keeper == "file"
    for path in (home, home / "key.json", home / "memory.db"):
        assert path.stat().st_mode & 0o077 == 0


def test_the_keyring_holds_the_key_and_the_home_can_move(home, scratch_keyring):
    remember(home)
    assert homekey.read_key_file(home).secret is None
    assert len(scratch_keyring.secrets) == 1
    assert recalled(home.rename(home.with_name("moved"))) == ["the pelican"]


@pytest.mark.parametrize("fault", ["raises", "hangs", "forgets"])
def test_a_failing_keyring_never_causes_a_new_key(home, scratch_keyring, fault, monkeypatch):
    remember(home)
    before = (home / "key.json").read_bytes(), dict(scratch_keyring.secrets)
    scratch_keyring.fault = fault
    with monkeypatch.context() as patch:
        patch.setattr(system_keyring, "WAIT_SECONDS_MAX", 0.1)
        with pytest.raises(HomeLocked, match="HMSYNC_PASSPHRASE"):
            Store(home)
    assert ((home / "key.json").read_bytes(), scratch_keyring.secrets) == before
    scratch_keyring.fault = None
    assert recalled(home) == ["the pelican"]


def test_a_new_home_does_not_trust_a_keyring_that_forgets(home, scratch_keyring):
    scratch_keyring.fault = "forgets"
    remember(home)
    assert recalled(home) == ["the pelican"]
    assert "does not have the key" in homekey.read_key_file(home).why_file


def test_a_passphrase_must_be_there_and_be_right(home, monkeypatch):
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "correct hörse")
    remember(home)
    assert recalled(home) == ["the pelican"]
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "wrong")
    with pytest.raises(HomeLocked, match="passphrase is wrong"):
        Store(home)
    monkeypatch.delenv("HMSYNC_PASSPHRASE")
    with pytest.raises(HomeLocked, match="Set HMSYNC_PASSPHRASE"):
        Store(home)


def test_a_missing_damaged_or_newer_key_file_is_never_replaced(home):
    remember(home)
    key_file = home / "key.json"
    key_file.write_text('{"format": 2}')
    with pytest.raises(UpgradeNeeded):
        Store(home)
    key_file.write_bytes(b"\xff{")
    with pytest.raises(HomeLocked, match="damaged"):
        Store(home)
    key_file.unlink()
    with pytest.raises(HomeLocked, match="missing"):
        Store(home)
    assert not key_file.exists()


def test_moving_the_key_leaves_no_copy_behind(home, scratch_keyring, monkeypatch, cli):
    remember(home)
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "new")
    assert cli("move-key", "passphrase", "--json", home=home).json == {"key": "passphrase"}
    assert scratch_keyring.secrets == {}
    assert recalled(home) == ["the pelican"]
