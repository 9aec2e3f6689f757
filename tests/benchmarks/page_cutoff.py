"""Fits the evidence below which the page calls a hit distant (`EVIDENCE_MIN` in memories.js).

python -m tests.benchmarks.page_cutoff [--cache vectors.db]

It matters only for hits that share no word with the search. A cut-off should keep those that answer
a question, and show none for nonsense. The stores hold the notes, one LoCoMo conversation, and some
coding sessions, which are asked only nonsense.
"""

import argparse
import random
from itertools import product
from pathlib import Path
from statistics import mean

from tests.benchmarks import recall_data
from tests.benchmarks.recall_cache import cached_vectors, scratch_store

FOLDS = 5
NONSENSE_EACH = 60
CODING_SESSIONS = 30
PLAIN_EVIDENCE = ("words", "entities", "origin")
# Model-written. The reranker reads only real words, so made-up ones say nothing of its cut-off.
FAR_WORDS = """
    walrus anvil glacier trombone cobalt turnip harpoon tundra bishop gravel saddle volcano
    ostrich cement javelin magnet submarine cactus helmet comet dentures plough igloo sulphur
""".split()  # noqa: SIM905
CUTOFFS = list(product([n / 100 for n in range(2, 41)], repeat=2))


def stores(data):
    """What each holds, and its questions with the texts that answer them."""
    texts, queries = recall_data.notes(data / "notes-dev.json")
    yield [{"text": text} for text in texts], [(query, gold) for _, query, gold in queries if gold]
    turns, questions = next(recall_data.locomo(data / "locomo-dev.json"))
    said = {turn["meta"]["turn"]: turn["text"] for turn in turns}
    yield turns, [(question, {said[id] for id in gold}) for question, gold in questions]
    sessions = recall_data.coding_sessions(data)[0][:CODING_SESSIONS]
    exchanges = (each for session in sessions for each in session["exchanges"])
    yield [{"text": f"User: {e['prompt']}\n\nAssistant: {e['reply']}"} for e in exchanges], []


def nonsense(chance):
    """One to three words: struck at random, made of syllables, or far from any store's subject."""
    if chance.random() < 0.5:
        return " ".join(chance.sample(FAR_WORDS, chance.randint(1, 3)))
    pattern = chance.choice([["qwertyuiopasdfghjklzxcvbnm"] * 2, ["bdfgklmnprstvz", "aeiou"]])
    words = (pattern * chance.randint(3, 4) for _ in range(chance.randint(1, 3)))
    return " ".join("".join(map(chance.choice, word)) for word in words)


def wordless(store, query):
    hits = store.search(query, limit=40, rerank=True, reinforce=False)
    return [hit for hit in hits if not any(hit.why.get(name, 0) > 0 for name in PLAIN_EVIDENCE)]


def gather(data):
    """For each right hit, and for each nonsense search, the evidence that would show it."""
    right, noise, chance = [], [], random.Random(0)
    for items, questions in stores(data):
        with scratch_store() as store:
            store.add_many(items)
            store.index(rerank=True)
            for question, gold in questions:
                right += [[h.why] for h in wordless(store, question) if h.memory.text in gold]
            for _ in range(NONSENSE_EACH):
                noise.append([hit.why for hit in wordless(store, nonsense(chance))])
    return right, noise


def is_shown(whys, cutoff):
    return any(w.get("meaning", 0) > cutoff[0] or w.get("reranker", 0) > cutoff[1] for w in whys)


def share(cases, cutoff):
    return mean(is_shown(case, cutoff) for case in cases)


def fit(right, noise):
    return max(CUTOFFS, key=lambda cutoff: share(right, cutoff) - share(noise, cutoff))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=recall_data.DATA)
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    arguments = parser.parse_args()
    with cached_vectors(arguments.cache):
        sorts = gather(arguments.data)
    others = (
        [[case for n, case in enumerate(cases) if n % FOLDS != fold] for cases in sorts]
        for fold in range(FOLDS)
    )
    cutoff, by_fold = fit(*sorts), [fit(*cases) for cases in others]
    print(f"meaning {cutoff[0]}, reranker {cutoff[1]}")
    for name, cases in zip(("right hits", "nonsense searches"), sorts, strict=True):
        unseen = mean(is_shown(case, by_fold[n % FOLDS]) for n, case in enumerate(cases))
        print(
            f"{len(cases)} {name}: {share(cases, cutoff):.2f} shown, cross-validated {unseen:.2f}"
        )


if __name__ == "__main__":
    main()
