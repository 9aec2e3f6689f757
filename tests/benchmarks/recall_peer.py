"""Times a peer for `recall_speed`, which runs this file with the peer's own Python.

recall_peer.py NAME FOLDER JOB, where JOB is a JSON file. Prints the milliseconds as JSON.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

os.environ["ANONYMIZED_TELEMETRY"] = "False"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class HmArch:
    def __init__(self, folder):
        from hm_arch import HMArch, MemoryConfig

        config = MemoryConfig(db_path=str(folder / "memory.db"), auto_consolidate=False)
        self._memory = HMArch(config=config)

    def load(self, job):
        for text in job["texts"]:
            self.add(text)
        self._memory.close()

    def add(self, text):
        self._memory.add(text)

    def search(self, query):
        assert self._memory.search(query, top_k=10).results


class Mempalace:
    def __init__(self, folder):
        from mempalace import palace, searcher

        self._path, self._searcher = str(folder), searcher
        self._collection = palace.get_collection(self._path, create=True)

    def load(self, job):
        """With vectors of the same model that are made already, which saves 20 minutes."""
        import numpy as np

        texts, vectors = job["texts"], np.load(job["vectors"])
        for start in range(0, len(texts), 500):
            part = slice(start, start + 500)
            self._upsert(texts[part], embeddings=vectors[part].tolist())

    def add(self, text):
        self._upsert([text])

    def search(self, query):
        assert self._searcher.search_memories(query, self._path, n_results=10)["results"]

    def _upsert(self, texts, **more):
        ids = [os.urandom(8).hex() for _ in texts]
        places = [{"wing": "all", "room": "general", "source_file": id} for id in ids]
        self._collection.upsert(documents=texts, ids=ids, metadatas=places, **more)


def milliseconds(call, arguments):
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append((time.perf_counter() - start) * 1000)
    return times


def main(name, folder, job_file):
    kind = {"hm-arch": HmArch, "mempalace": Mempalace}[name]
    job, folder = json.loads(Path(job_file).read_text(encoding="utf-8")), Path(folder)
    if "texts" in job:
        folder.mkdir()
        kind(folder).load(job)
        return
    copy = folder.with_name(f"{folder.name}-copy")
    shutil.rmtree(copy, ignore_errors=True)
    peer = kind(shutil.copytree(folder, copy))
    milliseconds(peer.search, job["warm_up"])
    search = milliseconds(peer.search, job["queries"])
    print(json.dumps({"search": search, "add": milliseconds(peer.add, job["additions"])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
