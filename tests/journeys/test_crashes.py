"""Real processes, killed without warning."""

import random
import subprocess
import sys
import time

import pytest

from hmsync import Store
from tests.support.relay import ProcessRelay

WRITE_AND_ACKNOWLEDGE = """
import itertools, sys
from hmsync import Store
store = Store(sys.argv[1])
for n in itertools.count():
    print(store.add(f"acknowledged note {n}").id, flush=True)
    if n % 5 == 0:
        store.sync()
"""
DIE_WHILE_JOINING = """
import os, signal, sys
from hmsync import Store
def die_halfway(progress):
    if progress.direction == "down" and 0 < progress.done < progress.total:
        os.kill(os.getpid(), signal.SIGKILL)
Store(sys.argv[1]).join(sys.argv[2], progress=die_halfway)
"""
JOIN_ON_A_SMALL_DISK = """
import resource, sys
from hmsync.cli.main import run
resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))
sys.exit(run(["--home", sys.argv[1], "connect", "--code", sys.argv[2]], err=sys.stdout))
"""
ADD_SYNC_AND_SLEEP = """
import sys
from hmsync import Store
with Store(sys.argv[1]) as store:
    for n in range(100):
        store.add(f"note {sys.argv[2]}{n}")
        if n % 25 == 0:
            store.sync()
            store.sleep()
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")


def python(script, *arguments):
    return subprocess.Popen([sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE)


def ids(store):
    return {memory.id for memory in store.list()}


def large_notes(count):
    """Too much for one download, and nothing that compresses away."""
    chance = random.Random(0)
    return [
        {"text": f"note {n}", "meta": {"n": chance.randbytes(100_000).hex()}} for n in range(count)
    ]


def test_no_acknowledged_write_is_lost_when_devices_and_the_relay_are_killed(open_store, tmp_path):
    acknowledged = set()
    with ProcessRelay(tmp_path / "relay") as relay:
        with open_store("writer") as writer:
            writer.connect(relay.url, token=relay.token)
            code = writer.invite().code
        open_store("reader").join(code)
        for turn in range(4):
            process = python(WRITE_AND_ACKNOWLEDGE, writer.home)
            lines = [process.stdout.readline() for _ in range(11 + turn)]
            time.sleep(turn * 0.004)
            if turn % 2:
                relay.kill()
                relay.start()
            process.kill()
            acknowledged |= set(b"".join([*lines, process.communicate()[0]]).decode().split())

        writer, reader = open_store("writer"), open_store("reader")
        assert writer.sync().ok
        assert reader.sync().ok
        found = {hit.memory.id for hit in reader.search("acknowledged", limit=10_000)}
        assert acknowledged <= found == ids(writer)
        assert [check for check in writer.doctor() if check.result == "error"] == []


@pytest.fixture
def full_laptop(open_store, relay):
    laptop = open_store("laptop")
    laptop.add_many(large_notes(50))
    laptop.connect(relay.url, token=relay.token)
    return laptop


def test_a_first_download_that_is_killed_is_finished_by_the_next_sync(full_laptop, open_store):
    process = python(
        DIE_WHILE_JOINING, full_laptop.home.with_name("new"), full_laptop.invite().code
    )
    process.communicate()
    assert process.returncode == -9
    new = open_store("new")
    assert new.sync().ok
    assert new.list() == full_laptop.list()


def test_a_first_download_that_fills_the_disk_is_finished_by_the_next_sync(full_laptop, open_store):
    process = python(
        JOIN_ON_A_SMALL_DISK, full_laptop.home.with_name("new"), full_laptop.invite().code
    )
    assert b"disk" in process.communicate()[0]
    assert process.returncode == 1
    new = open_store("new")
    assert new.sync().ok
    assert new.list() == full_laptop.list()


def test_four_processes_add_while_sync_and_sleep_run(laptop, desktop, recovery_key):
    writers = [python(ADD_SYNC_AND_SLEEP, laptop.home, name) for name in "abcd"]
    assert [writer.communicate() and writer.returncode for writer in writers] == [0] * 4
    with Store(laptop.home) as store:
        assert (store.count(), store.sync().ok) == (400, True)
    desktop("sync")
    assert len(desktop.texts()) == 400
