"""What a year of syncing through a folder leaves in it, and what a check costs afterwards.

python -m tests.benchmarks.folder [--syncs-a-day N]

Two devices take turns. Each sync carries one memory of 2 kB of random words. The clock is
simulated. The same memories are then put on a relay on loopback, to compare with.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from hmsync import Store
from tests.support.clock import FakeClock
from tests.support.folders import files_in, opened_under
from tests.support.relay import ThreadRelay
from tests.support.sync import MANUAL, settle

os.environ.update(
    HMSYNC_EMBEDDER="none",
    HMSYNC_DAEMON="0",
    PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring",
)


def cpu_ms(work):
    """Of the whole process, so a relay's share is in it too."""
    start = time.process_time()
    work()
    return round(1000 * (time.process_time() - start), 1)


def idle_ms(store):
    return statistics.median(cpu_ms(store.sync) for _ in range(21))


def measure(top, stack, syncs_a_day):
    def device(name):
        (top / name).mkdir()
        (top / name / "settings.toml").write_text(MANUAL)
        return stack.enter_context(Store(top / name, clock))

    clock, chance, folder, most = FakeClock(), random.Random(1), top / "folder", 0
    folder.mkdir()
    a, b, c, d = map(device, "abcd")
    words = a.connect_folder(folder).recovery_key
    b.connect_folder(folder, code=a.invite().code)
    for _ in range(365):
        for turn in range(syncs_a_day):
            store = (a, b)[turn % 2]
            store.add(chance.randbytes(900).hex(" ", 4))
            assert store.sync().ok
        most = max(most, len(files_in(folder)))
        clock.advance(days=1)
    settle(a, b)
    with opened_under(folder) as opened:
        idle = idle_ms(a)
    found = {
        "syncs": 365 * syncs_a_day,
        "files": len(files_in(folder)),
        "most files at a day's end": most,
        "megabytes": round(sum(path.stat().st_size for path in files_in(folder)) / 1e6, 1),
        "files opened by 21 idle checks": len(opened),
        "idle check, CPU ms, folder": idle,
        "recovery, CPU ms, folder": cpu_ms(lambda: c.connect_folder(folder, recovery_key=words)),
    }
    stack.callback((relay := ThreadRelay(top / "relay").start()).stop)
    a.add_relay(relay.url, token=relay.token)
    found["recovery, CPU ms, relay"] = cpu_ms(lambda: d.recover(relay.url, words))
    assert c.count() == d.count() == 365 * syncs_a_day
    return found | {"idle check, CPU ms, relay": idle_ms(d)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--syncs-a-day", type=int, default=20)
    syncs_a_day = parser.parse_args().syncs_a_day
    with tempfile.TemporaryDirectory() as top, ExitStack() as stack:
        print(json.dumps(measure(Path(top), stack, syncs_a_day), indent=2))


if __name__ == "__main__":
    main()
