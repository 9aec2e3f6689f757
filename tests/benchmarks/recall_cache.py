"""Scratch stores for benchmarks, and a file that keeps the models' outputs between runs."""

import hashlib
import os
import sqlite3
import tempfile
import threading
from contextlib import contextmanager
from unittest import mock

import numpy as np

from hmsync import Store
from hmsync.recall.embeddings.embedder import Embedder, quantise
from hmsync.recall.reranker.cross_encoder import CrossEncoder

os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
_score = CrossEncoder.score


@contextmanager
def scratch_store(clock=None):
    with tempfile.TemporaryDirectory() as home, Store(home, clock) as store:
        yield store


class VectorCache:
    """The models' own output for each text. Keep one file for each choice of models."""

    def __init__(self, path):
        self._db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB)"
        )
        self._lock = threading.Lock()

    def vector(self, embedder, text):
        return self._output(text, lambda: embedder.embed(text))

    def score(self, reranker, question, passage):
        def run():
            return np.array([_score(reranker, question, passage)], np.float32)

        return self._output(f"{question}\0{passage}", run).item()

    def _output(self, text, run):
        key = hashlib.sha256(text.encode()).digest()
        with self._lock:
            found = self._db.execute("SELECT vector FROM vectors WHERE hash = ?", (key,)).fetchone()
        if found:
            return np.frombuffer(found[0], np.float32)
        output = run()
        with self._lock:
            self._db.execute("REPLACE INTO vectors VALUES (?, ?)", (key, output.tobytes()))
        return output


@contextmanager
def cached_vectors(path):
    """Stores take memories' vectors and the reranker's scores from the file at `path`.

    Questions are embedded as ever.
    """
    cache = VectorCache(path or ":memory:")
    with (
        mock.patch.object(Embedder, "pack", lambda self, text: quantise(cache.vector(self, text))),
        mock.patch.object(CrossEncoder, "score", lambda *given: cache.score(*given)),
    ):
        yield cache
