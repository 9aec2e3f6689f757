"""How long sleep takes, and how long it holds up a writer.

python -m tests.benchmarks.sleep 10000 100000 --corpus prose --keep FOLDER

`prose` is LongMemEval's sentences, one to three to a memory, and a quarter of them exchanges.
`facts` is the hard case: templated statements, nearly all of which sleep changes. Everything is in
one project. The stores are indexed by keyword only. A writer adds a note
every 50 ms, from a thread and from another process; its waits without a sleep are the baseline.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hmsync import Store
from hmsync.model.sentences import prose_sentences
from tests.benchmarks import recall_data
from tests.support.clock import FakeClock
from tests.support.lifecycle import live_through

os.environ |= {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring", "HMSYNC_EMBEDDER": "none"}

START = datetime(2025, 1, 1, tzinfo=UTC)
FACTS = (
    "The {name} service listens on port {number}.",
    "The {name} queue keeps messages for {number} seconds.",
    "We decided to use {other} for {name} reports.",
    "Never restart {name} while {other} is running.",
    "Fixed a flaky {name} test that {other} broke in build {number}.",
)


def prose(count, chance):
    sentences = {}
    for turns, *_ in recall_data.longmemeval(recall_data.DATA / "longmemeval-s-dev.json.xz"):
        for turn in turns:
            sentences.update(dict.fromkeys(s for s in prose_sentences(turn["text"]) if len(s) > 30))
        if len(sentences) > 3 * count:
            break
    unused = iter(sentences)
    for _ in range(count):
        text = " ".join(next(unused) for _ in range(chance.choice((1, 1, 2, 3))))
        yield {"text": text, "kind": chance.choice(("note", "note", "note", "exchange"))}


def facts(count, chance):
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    names = ["".join(chance.choices(syllables, k=3)) for _ in range(count // 2)]
    for _ in range(count):
        name, other = chance.sample(names, 2)
        values = {"name": name, "other": other.title(), "number": chance.randrange(1000, 9999)}
        yield {"text": chance.choice(FACTS).format(**values)}


def build(home, corpus, count):
    items = corpus(count, random.Random(1))
    step = timedelta(days=365) / count
    with Store(home) as store:
        store.add_many(item | {"at": START + n * step} for n, item in enumerate(items))


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def write_until(store, done):
    """The longest that an `add` took."""
    waits = [0.0]
    while not done.wait(0.05):
        waits.append(timed(lambda: store.add("tick", kind="exchange", project="writer"))[0])
    return max(waits)


def write_elsewhere(home, ready, done, longest):
    with Store(home) as store:
        store.add("first", kind="exchange", project="writer")
        ready.set()
        longest.value = write_until(store, done)


def longest_waits(store, work):
    """Of a writer in a thread and of one in another process, while `work` runs."""
    context = multiprocessing.get_context("spawn")
    ready, done, longest, here = context.Event(), context.Event(), context.Value("d"), []
    process = context.Process(target=write_elsewhere, args=(store.home, ready, done, longest))
    thread = threading.Thread(target=lambda: here.append(write_until(store, done)))
    process.start()
    ready.wait()
    thread.start()
    try:
        work()
    finally:
        done.set()
        thread.join()
        process.join()
    return f"{here[0] * 1000:.0f} ms in a thread, {longest.value * 1000:.0f} ms in another process"


def measure_times(home):
    with Store(home) as store:
        began = time.process_time()
        seconds, report = timed(store.sleep)
        cpu = time.process_time() - began
        print(
            f"  first deep sleep: {seconds:.1f} s ({cpu:.1f} of CPU), {report.counts}", flush=True
        )
    with Store(home) as store:
        seconds, report = timed(store.sleep)
        print(f"  nothing new, store just opened: {seconds * 1000:.0f} ms, {report.counts}")
        store.add("The metrics exporter listens on port 9120.")
        print(f"  light, one new memory: {timed(lambda: store.sleep('light'))[0] * 1000:.0f} ms")


def measure_waits(home):
    clock = FakeClock(datetime.now(UTC))
    with Store(home, clock) as store:
        print(f"  longest add without sleep: {longest_waits(store, lambda: time.sleep(3))}")
        print(f"  longest add during a first sleep: {longest_waits(store, store.sleep)}")
        for memory in store.list(limit=100, layer=2, project=""):
            store.forget(memory.id)
        live_through(store, clock, 1)
        waits = longest_waits(store, lambda: live_through(store, clock, 45))
        print(f"  longest add over 45 nights that purge 100 and archive most: {waits}")
        assert store.count(status="forgotten") == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="+", type=int)
    parser.add_argument("--corpus", choices=("prose", "facts"), default="prose")
    parser.add_argument("--only", choices=("build", "times", "waits"))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.sizes:
            built = (arguments.keep or Path(scratch)) / f"{arguments.corpus}-{size}"
            if not built.exists():
                build(built, {"prose": prose, "facts": facts}[arguments.corpus], size)
            print(f"{arguments.corpus}, {size:,} memories", flush=True)
            for name, measure in (("times", measure_times), ("waits", measure_waits)):
                if arguments.only in (None, name):
                    measure(shutil.copytree(built, Path(scratch) / f"{name}-{size}"))


if __name__ == "__main__":
    main()
