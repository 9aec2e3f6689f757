import json
import shutil
import stat
import sys
import threading
from pathlib import Path

import psutil
import pytest

from hmsync.agents.background import client, installation
from hmsync.agents.background.listener import listening, send_reply
from tests.support.agents import SHOP, HostSession, eventually, run_process


@pytest.fixture
def daemon(daemon_allowed, cli):
    return psutil.Process(cli("daemon", "start", "--json").json["pid"])


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def requests(home):
    return client.describe(home)["requests"]


def test_a_cold_hook_starts_it_and_then_recall_is_by_meaning(
    real_model, daemon_allowed, shop, store, home
):
    store.add("The automobile needs new tyres before the winter", kind="decision", project=SHOP)
    store.index()
    claude = HostSession(shop, as_process=True)
    claude.end()
    eventually(lambda: client.describe(home))
    asked = (HostSession(shop, id=str(n)).prompt("Which car wheels suit snow?") for n in range(999))
    assert "tyres" in eventually(lambda: next(asked))
    claude.exchange("Add an index on customer", "Added.")
    claude.end()
    eventually(lambda: store.list(tags=["handoff"]))
    assert not (home / "agents.log").exists()


def test_warm_commands_and_hooks_import_next_to_nothing(daemon, home, shop):
    before = requests(home)
    added = run_process("add", "Größe → 缓存", "--json", PYTHONIOENCODING="cp1252")
    found = run_process("search", "缓存", "--json", PYTHONPROFILEIMPORTTIME="1")
    assert json.loads(found.stdout)[0]["id"] == json.loads(added.stdout)["id"]
    hook = run_process("hook", "status-line", input=b"{}", PYTHONPROFILEIMPORTTIME="1")
    assert hook.stdout.startswith(b"hmsync") and requests(home) == before + 3
    for done in (found, hook):
        imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
        assert not imported & {"click", "json", "socket", "msgspec", "typing", "hmsync.store"}
    failed = run_process("add", "x", "--kind", "nonsense")
    assert failed.returncode == 1 and b"no kind" in failed.stderr


def test_it_serves_only_its_own_home_and_passphrase(daemon, home, monkeypatch, cli):
    assert "running already" in cli("daemon", "run").err
    assert client.describe(shutil.copytree(home, home.with_name("copy"))) is None
    if sys.platform != "win32":
        address = home / client.ADDRESS_FILE
        socket = Path(address.read_text().splitlines()[2])
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (address, socket, socket.parent)]
        assert modes == [0o600, 0o600, 0o700]
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "another")
    assert client.ask(home, {"do": "wake"}, 5) == {}
    assert cli("daemon", "stop", "--json").json == {"stopped": True}
    eventually(lambda: is_gone(daemon))
    assert cli("daemon", "status", "--json").json == {"running": False}


def test_it_makes_way_when_outdated_and_ends_when_idle(daemon, home):
    (home / "settings.toml").write_text("[agents]\nidle_minutes = 0.02\n")
    assert not client.wake(home)
    successor = eventually(
        lambda: (now := client.describe(home)) and now["pid"] != daemon.pid and now
    )
    successor = psutil.Process(successor["pid"])
    eventually(lambda: is_gone(daemon) and is_gone(successor))
    assert not (home / client.ADDRESS_FILE).exists()


def test_a_hung_or_killed_process_loses_no_exchange(daemon, home, claude, store, monkeypatch):
    monkeypatch.setattr(client, "start", lambda home: None)
    daemon.suspend()
    try:
        claude.prompt("Is anyone there?")
    finally:
        daemon.kill()
    claude.reply("Yes.")
    assert [memory.text for memory in store.list()] == ["User: Is anyone there?\n\nAssistant: Yes."]


def test_nothing_starts_when_it_is_forbidden(home, cli, claude):
    claude.start()
    assert not client.wake(home) and not (home / "daemon.lock").exists()
    assert "HMSYNC_DAEMON=0" in cli("daemon", "start").err


@pytest.mark.parametrize("knows_the_word", [True, False])
def test_over_tcp_as_on_windows(tmp_path, knows_the_word):
    def echo(listener):
        with listener.accept(30) as caller:
            if request := listener.read_request(caller):
                send_reply(caller, {"heard": request["do"]})

    with listening(tmp_path, over_tcp=True) as listener:
        address = tmp_path / client.ADDRESS_FILE
        if not knows_the_word:
            address.write_bytes(address.read_bytes().replace(listener.call, b"0" * 32))
        thread = threading.Thread(target=echo, args=[listener])
        thread.start()
        reply = client.ask(tmp_path, {"do": "wake"}, 30)
        thread.join()
    assert reply == ({"heard": "wake"} if knows_the_word else None)


@pytest.mark.parametrize("change", ["same size and time", "new file", "dependency"])
def test_any_change_to_the_installed_code_is_noticed(tmp_path, monkeypatch, change):
    module = tmp_path / "hmsync/recall/ranking.py"
    module.parent.mkdir(parents=True)
    module.write_text("WEIGHT = 1")
    (dependency := tmp_path / "apsw-3.50.dist-info").mkdir()
    monkeypatch.setattr(installation, "_PACKAGES", [str(tmp_path / "hmsync")])
    monkeypatch.setattr(installation.site, "getsitepackages", lambda: [tmp_path])
    before = installation.code_state()
    (module.parent / "__pycache__").mkdir()
    assert installation.code_state() == before
    if change == "dependency":
        dependency.rename(tmp_path / "apsw-3.51.dist-info")
    else:
        new = module.with_name("new.py")
        new.write_text("WEIGHT = 2")
        if change == "same size and time":
            shutil.copystat(module, new)
            new.replace(module)
    assert installation.code_state() != before
