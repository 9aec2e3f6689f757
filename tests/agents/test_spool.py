"""No turn is lost because the store is busy, locked, or waiting for the keychain."""

import json
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from hmsync import StorageFailed
from hmsync.agents.background import client
from hmsync.storage import spool
from hmsync.transfer import backup, restore_backup
from tests.support.agents import HostSession, eventually, exchanges, run_process
from tests.support.commands import hmsync

TURNS = [("go on", "Renamed the invoice table."), ("go on", "Dropped the invoice index.")]

# A keychain whose prompt stays up while the file `locked` exists. It counts who asks.
KEYCHAIN = """
import os, time
from pathlib import Path
from keyring.backend import KeyringBackend

HERE = Path(__file__).parent

class Keychain(KeyringBackend):
    priority = 1

    def set_password(self, service, account, secret):
        (HERE / "secret").write_text(secret)

    def get_password(self, service, account):
        with (HERE / "askers").open("a") as askers:
            print(os.getpid(), file=askers)
        while (HERE / "locked").exists():
            time.sleep(0.02)
        return (HERE / "secret").read_text()
"""


@contextmanager
def tolerating_complaints(agent):
    def raw(name, **fields):
        event = {"hook_event_name": name, "session_id": agent.id, "cwd": str(agent.folder)}
        event["transcript_path"] = str(getattr(agent, "transcript", ""))
        code, out, _ = hmsync("hook", agent.host, input=json.dumps(event | fields).encode())
        assert code == 0
        return out

    agent.raw = raw
    yield
    del agent.raw


@contextmanager
def busy(store, monkeypatch):
    with store._device.core.db.write():
        yield


@contextmanager
def locked(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("HMSYNC_PASSPHRASE")
        yield


@contextmanager
def misconfigured(store, monkeypatch):
    (store.home / "settings.toml").write_text("[agents")
    yield
    (store.home / "settings.toml").unlink()


@pytest.mark.parametrize(
    ("trouble", "host"),
    [(busy, "claude"), (locked, "claude"), (locked, "session"), (misconfigured, "session")],
)
def test_turns_wait_sealed_and_arrive_in_order(trouble, host, request, monkeypatch, open_store):
    if trouble is locked:
        monkeypatch.setenv("HMSYNC_PASSPHRASE", "correct horse")
    store, agent = open_store(), request.getfixturevalue(host)
    with trouble(store, monkeypatch), tolerating_complaints(agent):
        for turn in TURNS:
            agent.exchange(*turn)
    waiting = spool.waiting(store.home)
    assert len(waiting) == 4 and not any(b"invoice" in path.read_bytes() for path in waiting)
    assert "waits in the spool" in (store.home / "agents.log").read_text()
    agent.exchange("Update the changelog", "Updated.")
    assert exchanges(store) == [*TURNS, ("Update the changelog", "Updated.")]
    assert spool.waiting(store.home) == []


@pytest.mark.parametrize("has_key", [True, False])
def test_a_restore_keeps_what_waited_for_a_damaged_database(
    claude, open_store, home, tmp_path, has_key
):
    with open_store() as store:
        path, words = backup(store, tmp_path).path, store.recovery_key()
    (home / "memory.db").write_bytes(os.urandom(8192))
    with tolerating_complaints(claude):
        claude.exchange(*TURNS[0])
    if not has_key:
        (home / "key.json").write_text("{}")
    aside = restore_backup(path, words, home=home, replace=True).previous_files
    claude.exchange(*TURNS[1])
    assert exchanges(open_store()) == TURNS[0 if has_key else 1 :]
    assert len(spool.waiting(Path(aside))) == (0 if has_key else 2)


def test_a_damaged_entry_holds_up_no_other(claude, store, home):
    spool.put(home, "1", b"not an observation")
    (home / "spool/2").write_bytes(os.urandom(80))
    claude.exchange(*TURNS[0])
    assert exchanges(store) == TURNS[:1] and spool.waiting(home) == []
    assert (home / "agents.log").read_text().count("was dropped") == 2


@pytest.mark.parametrize(("limit", "value"), [("ENTRIES_MAX", 1), ("BYTES_MAX", 150)])
def test_a_full_spool_refuses_more(store, home, monkeypatch, limit, value):
    monkeypatch.setattr(spool, limit, value)
    spool.put(home, "1", b"a" * 60)
    with pytest.raises(StorageFailed, match="full"):
        spool.put(home, "2", b"b" * 60)
    assert list(spool.take(home, store._device.core.secret)) == [b"a" * 60]


def test_only_the_background_process_waits_for_the_keychain(
    daemon_allowed, shop, home, tmp_path, monkeypatch
):
    (tmp_path / "prompting.py").write_text(KEYCHAIN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "prompting.Keychain")
    run_process("add", "Never deploy on Fridays", "--kind", "rule", HMSYNC_DAEMON="0")
    (tmp_path / "askers").unlink()
    (tmp_path / "locked").touch()
    agent = HostSession(shop, as_process=True)
    agent.end()
    process = eventually(lambda: client.describe(home))
    for turn in TURNS:
        agent.exchange(*turn)
    assert (tmp_path / "askers").read_text().split() == [str(process["pid"])]
    (tmp_path / "locked").unlink()
    eventually(lambda: not spool.waiting(home))
    found = json.loads(run_process("search", "invoice", "--kind", "exchange", "--json").stdout)
    assert len(found) == len(TURNS) and "Fridays" in agent.start()
