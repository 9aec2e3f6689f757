"""How often search finds the right thing, through `Store` with its default settings.

python -m tests.benchmarks.recall_quality notes locomo longmemeval --cache vectors.db

Beside each figure are two baselines from the same run: FTS5's BM25, and the model's cosine alone.
"""

import argparse
import re
import sqlite3
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from hmsync.recall.embeddings.passages import passages
from hmsync.recall.lexicon import STOP_WORDS
from tests.benchmarks import recall_data
from tests.benchmarks.recall_cache import cached_vectors, scratch_store


class Bm25:
    def __init__(self, memories):
        self._memories = memories
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize = porter)")
        rows = enumerate(memory.text for memory in memories)
        self._db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)

    def search(self, question, limit):
        words = [word for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS]
        match = " OR ".join(f'"{word}"' for word in words) or '""'
        rows = self._db.execute("SELECT rowid FROM texts(?) ORDER BY rank LIMIT ?", (match, limit))
        return [self._memories[row] for (row,) in rows]


class Cosine:
    def __init__(self, store, memories, cache):
        self._memories = memories
        self._embedder = store._device.recall.model.require()
        openings = (passages(memory.text)[0] for memory in memories)
        self._vectors = np.array([cache.vector(self._embedder, text) for text in openings])

    def search(self, question, limit):
        order = np.argsort(-(self._vectors @ self._embedder.embed(question)))
        return [self._memories[row] for row in order[:limit]]


def searchers(store, items, cache):
    """Fill `store`, and return each way of searching it."""
    memories = store.add_many(items)
    store.index()

    def hmsync(question, limit, **options):
        hits = store.search(question, limit=limit, **{"reinforce": False} | options)
        return [hit.memory for hit in hits]

    return {
        "hmsync": hmsync,
        "reranked": partial(hmsync, rerank=True),
        "BM25": Bm25(memories).search,
        "cosine": Cosine(store, memories, cache).search,
    }


def locomo(path, cache, scores):
    for turns, questions in recall_data.locomo(path):
        with scratch_store() as store:
            ways = searchers(store, turns, cache)
            ways["hmsync, reinforcing"] = partial(ways["hmsync"], reinforce=True)
            for name, search in ways.items():
                for question, evidence in questions:
                    found = {memory.meta["turn"] for memory in search(question, 10)}
                    scores["turn recall@10"][name].append(len(found & evidence) / len(evidence))


def longmemeval(path, cache, scores):
    for turns, question, asked, answers in recall_data.longmemeval(path):
        with scratch_store(lambda asked=asked: asked) as store:
            for name, search in searchers(store, turns, cache).items():
                sessions = list(dict.fromkeys(memory.session for memory in search(question, 100)))
                scores["session recall_all@5"][name].append(answers <= set(sessions[:5]))
                scores["session recall_any@10"][name].append(bool(answers & set(sessions[:10])))


def notes(path, cache, scores):
    texts, queries = recall_data.notes(path)
    with scratch_store() as store:
        ways = searchers(store, [{"text": text} for text in texts], cache)
        for kind, query, answers in queries:
            context = store.context(query)
            if kind == "none":
                scores["context empty for none"]["hmsync"].append(context == "")
                continue
            top, group = (5, kind) if kind == "paraphrase" else (1, "keyword, identifier, language")
            scores[f"context not empty for {group}"]["hmsync"].append(context != "")
            for name, search in ways.items():
                found = {memory.text for memory in search(query, top)}
                scores[f"{group} in top {top}"][name].append(bool(found & answers))


SETS = {
    "notes": (notes, "notes-dev.json"),
    "locomo": (locomo, "locomo-dev.json"),
    "longmemeval": (longmemeval, "longmemeval-s-dev.json.xz"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--data", type=Path, default=recall_data.DATA, help="the sets' folder")
    parser.add_argument("--file", type=Path, help="another file in the format of the one set")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    arguments = parser.parse_args()
    with cached_vectors(arguments.cache) as cache:
        for name in arguments.sets:
            run, file = SETS[name]
            scores = defaultdict(lambda: defaultdict(list))
            run(arguments.file or arguments.data / file, cache, scores)
            for measure, ways in scores.items():
                figures = ", ".join(f"{way} {mean(values):.3f}" for way, values in ways.items())
                print(f"{name}, {measure} ({len(ways['hmsync'])} questions): {figures}", flush=True)


if __name__ == "__main__":
    main()
