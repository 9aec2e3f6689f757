"""How long `search` and `add` take as a store grows, beside the peers at 10,000 memories.

python -m tests.benchmarks.recall_speed FOLDER --sizes 10000 100000 \\
    --peer mempalace=ENV/bin/python --peer hm-arch=ENV/bin/python

Stores are built in FOLDER on the first run and kept; `--build` stops there. Memories are turns of
LongMemEval in sessions of twenty, and queries are its questions. The first 10,000 have real
vectors. The rest are pairs of its sentences, with blends of two real vectors. Past 100,000,
the rows of that store's view are repeated, which is far quicker than adding them.

`--baseline ENV/bin/python` times an earlier release in the same run. It cannot open newer stores,
so build them first with its own copy of this benchmark.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from statistics import median, quantiles
from unittest import mock

import numpy as np

from hmsync import Store
from hmsync.model.state import State
from hmsync.recall.embeddings.embedder import Embedder, quantise
from hmsync.recall.index.documents import document_of
from tests.benchmarks import recall_data, recall_peer, search_timing
from tests.benchmarks.recall_cache import VectorCache, scratch_store

REAL = 10_000
ADDED_MAX = 100_000
ADDITIONS = 60
ROUNDS = 3


class Corpus:
    def __init__(self, path, cache):
        self._cache = VectorCache(cache or ":memory:")
        items = list(recall_data.longmemeval(path))
        self.questions = [question for _, question, _, _ in items]
        self._turns = [turn for turns, *_ in items for turn in turns]
        said = (turn["text"].strip() for turn in self._turns if turn["speaker"] == "user")
        short = [text for text in dict.fromkeys(said) if len(text.encode()) <= 400]
        self.real, self.additions = short[:REAL], short[REAL : REAL + ADDITIONS]

    @cached_property
    def vectors(self):
        with scratch_store() as store:
            embedder = store._device.recall.model.require()
        return np.array([self._cache.vector(embedder, text) for text in self.real])

    def build(self, home, size):
        chance = random.Random(0)
        known = dict(zip(self.real, self.vectors, strict=True))

        def pack(_, text):
            if text in known:
                return quantise(known[text])
            return quantise(chance.choice(self.vectors) + chance.choice(self.vectors))

        with mock.patch.object(Embedder, "pack", pack), Store(home) as store:
            texts = self._texts(random.Random(1))
            for start in range(0, size, REAL):
                store.add_many(_turn(n, next(texts)) for n in range(start, min(size, start + REAL)))
                store.index()

    def _texts(self, chance):
        yield from self.real
        parts = (part for turn in self._turns for part in re.split(r"(?<=[.?!])\s+", turn["text"]))
        sentences = [part for part in parts if 40 <= len(part.encode()) <= 200]
        while True:
            yield " ".join(chance.sample(sentences, 2))


def repeat(home, times):
    """Fill the tables that search reads with copies of their rows, under new row numbers."""
    with Store(home) as store:
        db = store._device.core.db
        with db.read() as connection:
            texts = list(connection.execute("SELECT row, text FROM contents ORDER BY row"))
        blank = {"id": "", "at": 0, "created_at": 0, "updated_at": 0}
        terms = [(row, document_of(State(text=text, **blank), 1).terms) for row, text in texts]
        last = texts[-1][0]
        for shift in range(last, last * times, last):
            new = {"row": f"row + {shift}", "id": f"printf('%032x', row + {shift})", "mark": "NULL"}
            with db.write() as connection:
                for table in ("memories", "contents", "documents", "vectors"):
                    names = connection.execute(
                        "SELECT name FROM pragma_table_info(?)", (table,)
                    ).get
                    connection.execute(
                        f"INSERT INTO {table} ({', '.join(names)})"
                        f" SELECT {', '.join(new.get(name, name) for name in names)}"
                        f" FROM {table} WHERE row <= {last}"
                    )
                rows = [(row + shift, body) for row, body in terms]
                connection.executemany("INSERT INTO terms (rowid, body) VALUES (?, ?)", rows)


def _turn(number, text):
    at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
    return {"text": text, "kind": "exchange", "session": f"s{number // 20}", "at": at}


def build(arguments):
    folder = arguments.folder
    corpus = Corpus(arguments.data, arguments.cache)
    job = {"warm_up": corpus.questions[-10:], "queries": corpus.questions[:-10]}
    (folder / "job.json").write_text(json.dumps(job | {"additions": corpus.additions}))
    for size in arguments.sizes:
        if not (folder / f"hmsync-{size}").exists():
            if size <= ADDED_MAX:
                corpus.build(folder / "building", size)
            else:
                shutil.copytree(folder / f"hmsync-{ADDED_MAX}", folder / "building")
                repeat(folder / "building", size // ADDED_MAX)
            (folder / "building").rename(folder / f"hmsync-{size}")
    for name, python in arguments.peer:
        if not (folder / name).exists():
            np.save(folder / "vectors.npy", corpus.vectors)
            load = {"texts": corpus.real, "vectors": str(folder / "vectors.npy")}
            (folder / "load.json").write_text(json.dumps(load))
            _run(python, recall_peer.__file__, name, folder / name, folder / "load.json")


def measure(folder, size, pythons, scratch):
    """Each version gets a copy of the store. They take turns, so that a busy moment hits both."""
    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    job["reinforce"] = size <= ADDED_MAX  # Repeated rows have no edits to add a recall to.
    for name in pythons:
        shutil.copytree(folder / f"hmsync-{size}", scratch / name)
    Store(scratch / "hmsync").close()  # An earlier release may have built it.
    if hasattr(os, "sync"):
        os.sync()  # Or the first commit would wait for the copy.
    times = {name: defaultdict(list) for name in pythons}
    for left in reversed(range(ROUNDS)):
        given = json.dumps(job | {"additions": []} if left else job)
        for name, python in pythons.items():
            output = _run(python, search_timing.__file__, scratch / name, given=given)
            for call, values in json.loads(output).items():
                times[name][call] += values
    return times


def report(arguments):
    folder, job = arguments.folder, arguments.folder / "job.json"
    pythons = {"hmsync": sys.executable}
    if arguments.baseline:
        pythons["baseline"] = arguments.baseline
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for name, times in measure(folder, size, pythons, Path(scratch)).items():
                print(f"{name} at {size:,}: {_own_summary(times)}", flush=True)
    for name, python in arguments.peer:
        output = _run(python, recall_peer.__file__, name, folder / name, job)
        print(f"{name} at {REAL:,}: {_summary(json.loads(output.splitlines()[-1]))}", flush=True)


def _own_summary(times):
    clock, processor = (
        {call: [pair[which] for pair in times[call]] for call in ("first", "search", "add")}
        for which in (0, 1)
    )
    return (
        f"{_summary(clock)}; open and first search {median(clock['first']) / 1e3:.2f} s;"
        f" {median(times['megabytes']):.0f} MB; processor time: search"
        f" {median(processor['search']):.1f} ms, open {median(processor['first']) / 1e3:.2f} s"
    )


def _summary(times):
    return "; ".join(
        f"{call} {median(times[call]):.1f} ms (95%: {quantiles(times[call], n=20)[-1]:.1f})"
        for call in ("search", "add")
    )


def _run(*command, given=None):
    return subprocess.run(
        command, input=given, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[REAL, 10 * REAL])
    parser.add_argument("--peer", type=lambda text: text.split("=", 1), action="append", default=[])
    parser.add_argument("--baseline", help="the Python of an earlier release")
    parser.add_argument("--data", default=recall_data.DATA / "longmemeval-s-dev.json.xz")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    parser.add_argument("--build", action="store_true", help="build the stores, and time nothing")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    names = [f"hmsync-{size}" for size in arguments.sizes] + [name for name, _ in arguments.peer]
    if not all((arguments.folder / name).exists() for name in names):
        build(arguments)
    if not arguments.build:
        report(arguments)


if __name__ == "__main__":
    main()
