"""What a user of two devices waits for: a write, its arrival, and a new device's first search.

python -m tests.benchmarks.devices [--memories 10000] [--cache VECTORS.db]
"""

import argparse
import itertools
import multiprocessing
import os
import socket
import statistics
import tempfile
import time
from pathlib import Path

from hmsync import Store
from hmsync.storage.database import connect
from tests.benchmarks.recall_cache import cached_vectors
from tests.benchmarks.recall_data import DATA, locomo
from tests.support.relay import ProcessRelay

SAMPLES = 200


def report(name, seconds):
    cuts = statistics.quantiles(seconds, n=100)
    print(f"{name:48} median {cuts[49] * 1e3:7.2f} ms   p95 {cuts[94] * 1e3:7.2f} ms")


def timed(action, pause=0.0):
    seconds = []
    for n in range(SAMPLES):
        start = time.perf_counter()
        action(n)
        seconds.append(time.perf_counter() - start)
        time.sleep(pause)
    return seconds


def baselines(folder):
    bare = connect(folder / "bare.db", os.urandom(32))
    bare.execute("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)").fetchall()

    def insert(n):
        bare.execute("INSERT INTO notes VALUES (?)", (f"note {n}",))

    report("Baseline: one durable, encrypted INSERT", timed(insert))
    report("Baseline: the same, one every 50 ms", timed(insert, pause=0.05))
    with socket.create_server(("127.0.0.1", 0)) as server:
        near, far = socket.create_connection(server.getsockname()), server.accept()[0]
        echo = timed(lambda n: (near.send(b"x"), far.send(far.recv(1)), near.recv(1)))
        report("Baseline: one TCP round trip on loopback", echo)


def second_device(home, code, pipe):
    """In a process of its own: joins, searches, then reports when each awaited memory is there."""
    start = time.perf_counter()
    with Store(home) as store:
        store.join(code)
        hits = store.search("What did they do at the weekend?")
        pipe.send((time.perf_counter() - start, store.count(), len(hits), store.index().embedded))
        while word := pipe.recv():
            pipe.send("watching")
            while not store.count(containing=word):
                time.sleep(0.001)
            pipe.send(time.time())


def arrivals(first, pipe):
    seconds = []
    for n in range(SAMPLES):
        pipe.send(f"beacon{n}x")
        pipe.recv()
        start = time.time()
        first.add(f"The word for today is beacon{n}x")
        seconds.append(pipe.recv() - start)
        time.sleep(0.1)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default=DATA / "locomo-dev.json")
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--cache", help="a file that keeps the first device's vectors between runs")
    arguments = parser.parse_args()
    turns = [turn for turns, _ in locomo(arguments.data) for turn in turns]

    with tempfile.TemporaryDirectory() as name, ProcessRelay(Path(name, "relay")) as relay:
        folder = Path(name)
        baselines(folder)
        with Store(folder / "first") as first:
            with cached_vectors(arguments.cache):
                first.add_many(itertools.islice(itertools.cycle(turns), arguments.memories))
                first.index()
            first.connect(relay.url, token=relay.token)

            pipe, far_end = multiprocessing.Pipe()
            second = multiprocessing.get_context("spawn").Process(
                target=second_device, args=(folder / "second", first.invite().code, far_end)
            )
            second.start()
            seconds, count, hits, embedded = pipe.recv()
            print(f"New device: {count:,} memories, {hits} hits after {seconds:.1f} s", end="; ")
            print(f"{embedded} embedded again")
            report("Written on one device, found on the other", arrivals(first, pipe))
            pipe.send(None)
            second.join()

            def add(n):
                first.add(turns[n]["text"])

            def from_rest(pause=0.0):
                """Without the embedding and pushing that the case before has left to do."""
                first.index()
                time.sleep(3)
                return timed(add, pause)

            report("add, connected, one every 50 ms", from_rest(pause=0.05))
            report("add, connected, back to back", from_rest())
            first.leave_space("personal")
            report("add, with no relay, back to back", from_rest())


if __name__ == "__main__":
    main()
