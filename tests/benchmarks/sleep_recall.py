"""LoCoMo turn recall@10 before and after a deep sleep.

python -m tests.benchmarks.sleep_recall --cache vectors.db

An extracted sentence carries its source's `meta`, and so counts as that turn.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import mean

from tests.benchmarks import recall_data
from tests.benchmarks.recall_cache import cached_vectors, scratch_store


def recalls(store, questions):
    store.index()
    for question, evidence in questions:
        found = {hit.memory.meta["turn"] for hit in store.search(question, reinforce=False)}
        yield len(found & evidence) / len(evidence)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, default=recall_data.DATA / "locomo-dev.json")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    arguments = parser.parse_args()
    before, after, changes = [], [], Counter()
    with cached_vectors(arguments.cache):
        for turns, questions in recall_data.locomo(arguments.file):
            with scratch_store() as store:
                store.add_many(turns)
                before += recalls(store, questions)
                changes.update(store.sleep().counts)
                after += recalls(store, questions)
    print(f"{len(before)} questions: {mean(before):.3f} before sleep, {mean(after):.3f} after")
    print(f"sleep's changes: {dict(changes)}")


if __name__ == "__main__":
    main()
