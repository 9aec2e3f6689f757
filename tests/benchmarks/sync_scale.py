"""How sync's cost depends on the size of the store: python -m tests.benchmarks.sync_scale

Texts are drawn from a made-up vocabulary. Each has a random vector of the real size, since
embedding 100,000 texts would take far longer than everything that is measured here.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import resource
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from hmsync import Store
from hmsync.storage import vectors
from hmsync.sync.transport.http import Http
from tests.support.relay import ProcessRelay

SMALL = 1000
CHANGES = 150
BASELINE_MEMORIES = 10_000

os.environ |= {
    "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    "HMSYNC_EMBEDDER": "none",
}


def drafts(count):
    chance = random.Random(1)
    words = [
        "".join(chance.choices("etaoinshrdlucm", k=chance.randint(3, 9))) for _ in range(20_000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(count):
        text = " ".join(chance.choices(words, cum_weights=weights, k=25))
        yield {"text": text, "project": f"project {number % 20}", "session": str(number // 50)}


def open_device(home):
    home.mkdir(parents=True, exist_ok=True)
    (home / "settings.toml").write_text("[sync]\nautomatic = false\n")
    return Store(home)


def build(folder, count):
    """A first device that has put `count` memories on a relay. Returns the relay's address."""
    if not (folder / "url").exists():
        shutil.rmtree(folder, ignore_errors=True)
        with open_device(folder / "a") as store, ProcessRelay(folder / "relay") as relay:
            store.add_many(drafts(count))
            with store._device.core.db.write() as sql:
                made = [
                    (row, vectors.Embedding("made-up/384", text_hash, os.urandom(384)))
                    for row, text_hash in sql.execute("SELECT row, text_hash FROM documents")
                ]
                vectors.put(sql, made)
            assert store.connect(relay.url, token=relay.token).sync.ok
            (folder / "url").write_text(relay.url)
    return (folder / "url").read_text()


def join(home, code):
    """Runs in a process of its own, so that the peak memory is the new device's alone."""
    reports, start = [], time.perf_counter()
    with open_device(home) as store:
        assert store.join(code, progress=reports.append).sync.ok
        seconds = time.perf_counter() - start
        with store._device.core.db.read() as sql:
            memories = sql.execute("SELECT count(*) FROM memories JOIN vectors USING (row)").get
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = next(
        line for line in Path("/proc/self/status").read_text().split("\n") if "VmHWM" in line
    )
    return {
        "memories": memories,
        "seconds": round(seconds, 1),
        "cpu seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "a second": round(memories / seconds),
        "peak MB": int(peak.split()[1]) // 1024,
        "progress reports": len(reports),
    }


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def one_change(a, b):
    a.add("one more note about the deploy")
    return timed(lambda: (a.sync(), b.sync()))


def idle(store):
    with mock.patch.object(Http, "post", autospec=True, side_effect=Http.post) as post:
        store.sync()
    milliseconds = statistics.median(timed(store.sync) for _ in range(50)) * 1000
    return {"requests": post.call_count, "ms": round(milliseconds, 1)}


def measure(cache, large):
    results, pairs = {}, {}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for count in (SMALL, large):
            url, folder = build(cache / str(count), count), scratch / str(count)
            shutil.copytree(cache / str(count), folder)
            relay = ProcessRelay(folder / "relay")
            relay.url = url
            stack.enter_context(relay)
            a = stack.enter_context(open_device(folder / "a"))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                results[f"join {count}"] = pool.apply(join, (folder / "b", a.invite().code))
            pairs[count] = a, stack.enter_context(open_device(folder / "b"))
        # In turns, so that whatever else the machine does falls on both sizes alike.
        rounds = [[one_change(*pair) for pair in pairs.values()] for _ in range(CHANGES)]
        for count, times in zip(pairs, zip(*rounds, strict=True), strict=True):
            results[f"one change at {count}, ms"] = round(statistics.median(times) * 1000, 1)
            results[f"nothing to do at {count}"] = idle(pairs[count][1])
        with open_device(scratch / "local") as local:
            same = list(drafts(BASELINE_MEMORIES))
            results["add_many, a second"] = round(len(same) / timed(lambda: local.add_many(same)))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--cache", type=Path, help="keeps the first device and its relay")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(arguments.cache or Path(scratch), arguments.memories), indent=2))


if __name__ == "__main__":
    main()
