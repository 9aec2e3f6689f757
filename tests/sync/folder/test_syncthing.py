"""Two real Syncthing instances on loopback carry the folder. It skips without the program."""

import os
import re
import shutil
import socket
import subprocess
import time

import pytest

from hmsync import HmsyncError
from tests.support.folders import chunks_in, chunks_of
from tests.support.sync import eventually, texts

pytestmark = pytest.mark.skipif(not shutil.which("syncthing"), reason="Syncthing is not installed")

# Everything that would reach beyond this machine is off before the first start.
_CONFIG = """\
<configuration version="36">
  <folder id="memory" path="{root}" type="sendreceive" rescanIntervalS="1" fsWatcherEnabled="false">
    <device id="{ids[0]}"/><device id="{ids[1]}"/><minDiskFree unit="%">0</minDiskFree>
  </folder>
  <device id="{ids[0]}"><address>tcp://127.0.0.1:{ports[0]}</address></device>
  <device id="{ids[1]}"><address>tcp://127.0.0.1:{ports[1]}</address></device>
  <gui enabled="false"><address>127.0.0.1:0</address></gui>
  <options>
    <listenAddress>tcp://127.0.0.1:{port}</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled>
    <localAnnounceEnabled>false</localAnnounceEnabled>
    <announceLANAddresses>false</announceLANAddresses>
    <relaysEnabled>false</relaysEnabled>
    <natEnabled>false</natEnabled>
    <stunKeepaliveStartS>0</stunKeepaliveStartS>
    <urAccepted>-1</urAccepted>
    <crashReportingEnabled>false</crashReportingEnabled>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH>
    <startBrowser>false</startBrowser>
    <setLowPriority>false</setLowPriority>
    <reconnectionIntervalS>5</reconnectionIntervalS>
    <minHomeDiskFree unit="%">0</minHomeDiskFree>
  </options>
</configuration>
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def device_id(home):
    generate = ["syncthing", "generate", "--home", home, "--no-default-folder"]
    said = subprocess.check_output([*generate, "--skip-port-probing"], stderr=subprocess.STDOUT)
    return re.search(r"(\w{7}-){7}\w{7}", said.decode())[0]


def soon(condition):
    """Each look is a sync, so it leaves Syncthing time in between."""
    eventually(lambda: condition() or time.sleep(0.2), 90)


@pytest.fixture
def copies(tmp_path):
    homes, roots = ([tmp_path / f"{kind}{n}" for n in (0, 1)] for kind in ("syncthing", "copy"))
    ids, ports, processes = list(map(device_id, homes)), [free_port(), free_port()], []
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    for home, root, port in zip(homes, roots, ports, strict=True):
        (root / ".stfolder").mkdir(parents=True)
        (home / "config.xml").write_text(_CONFIG.format(root=root, ids=ids, ports=ports, port=port))
        serve = ["syncthing", "serve", "--home", home, "--no-browser", "--no-restart"]
        with (home / "log").open("w") as log:
            processes.append(subprocess.Popen([*serve, "--no-upgrade"], stdout=log, env=direct))
    yield roots
    for process in processes:
        process.terminate()
    for process in processes:
        process.wait()


def test_joining_merging_purging_and_removal_go_through_syncthing(device, copies):
    a, b = device("a"), device("b")
    here, there = copies

    def joined():
        try:
            return b.connect_folder(there, code=code)
        except HmsyncError as error:
            assert "has not arrived" in error.problem

    def agree():
        in_sync = a.sync().ok & b.sync().ok
        names = [{path.relative_to(root) for path in root.rglob("*.pack")} for root in copies]
        return in_sync and names[0] == names[1] and texts(a) == texts(b)

    a.connect_folder(here)
    secret, code = a.add("The password is hunter2"), a.invite().code
    soon(joined)
    for number in range(20):  # enough for each to merge its packs
        for store in (a, b):
            store.add(f"Memory {number} of {store.home.name}")
            store.sync()
    soon(agree)
    assert len(texts(b)) == 41

    ciphertext = chunks_of(b, secret)
    b.forget(secret.id, purge=True)
    soon(agree)
    assert len(texts(a)) == 40

    a.remove_device(b.sync_status().device)
    soon(lambda: b.sync().relays[0].state == "refused")
    assert not ciphertext & chunks_in(here, a)
