"""The quickest of the quality benchmarks, held to its targets."""

from collections import defaultdict
from statistics import mean

from tests.benchmarks import recall_data
from tests.support.paths import outside_file


def test_notes_are_found_and_context_is_silent_for_other_prompts(real_model, store):
    texts, queries = recall_data.notes(outside_file("data/notes-dev.json"))
    store.add_many({"text": text} for text in texts)
    store.index()
    right = defaultdict(list)
    for kind, query, answers in queries:
        if kind == "none":
            right[kind].append(store.context(query) == "")
            continue
        hits = store.search(query, limit=5 if kind == "paraphrase" else 1)
        is_found = any(hit.memory.text in answers for hit in hits)
        right[kind].append(is_found and (kind == "paraphrase" or store.context(query) != ""))
    assert mean(right["paraphrase"]) >= 0.85
    assert mean(right["keyword"] + right["identifier"] + right["language"]) >= 0.95
    assert mean(right["none"]) >= 0.9
