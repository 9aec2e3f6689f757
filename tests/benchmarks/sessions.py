"""What hooks give an agent over real coding sessions, played in order into one store.

python -m tests.benchmarks.sessions --cache vectors.db --keep OUT

OUT receives the store (`home`), and `shown.json`, `questions.json` and `kept.json` for reading.
docs/benchmarks.md defines the measures. The baseline gives the start of FTS5's first three hits.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from random import Random
from statistics import mean, median

from hmsync import Store
from tests.benchmarks import recall_data
from tests.benchmarks.recall_cache import cached_vectors
from tests.benchmarks.recall_quality import Bm25
from tests.benchmarks.sessions_host import Host

_ENTRY = re.compile(r"^ *- \[([0-9a-f]{8})", re.MULTILINE)
_BASELINE_HITS, _BASELINE_CHARS = 3, 700
_QUOTE_SHARE_MIN = 0.6


def play(host, sessions):
    """A row for each exchange, with what was added during it."""
    timeline = [
        (exchange["at"], number, session)
        for session in sessions
        for number, exchange in enumerate(session["exchanges"])
    ]
    for _, number, session in sorted(timeline, key=lambda each: each[:2]):
        name, exchanges = session["session"], session["exchanges"]
        row = {"id": f"{name}/{number}", "session": name, "at": datetime.now(UTC).isoformat()}
        row |= {key: exchanges[number][key] for key in ("prompt", "builds_on")}
        is_last = number == len(exchanges) - 1
        yield row | host.play(name, exchanges[number], is_first=number == 0, is_last=is_last)


def sessions_in(store, text):
    return {_session_of(store, id) for id in _ENTRY.findall(text)}


@cache
def _session_of(store, id):
    return store.get(id).session


def holds(text, evidence):
    return " ".join(_words(evidence)) in " ".join(_words(text))


def gold_sessions(question):
    return {id.partition("/")[0] for id in question["gold"]}


def session_measures(store, rows, silent):
    recalled, built_on, sizes = defaultdict(set), [], defaultdict(int)
    for row in rows:
        for moment in ("briefing", "recall", "tools"):
            text = "\n".join(row[moment]) if moment == "tools" else row[moment]
            recalled[row["session"]] |= sessions_in(store, text)
            sizes[moment] += len(text)
        if row["builds_on"]:
            built_on.append(bool(recalled[row["session"]] & set(row["builds_on"])))
    return {
        "quiet": mean(not row["recall"] for row in rows if row["id"] in silent),
        "prompts given text": mean(bool(row["recall"]) for row in rows),
        "built_on": mean(built_on),
        "chars_per_session": sum(sizes.values()) / len(recalled),
        **{f"  of which {moment}": size / len(recalled) for moment, size in sizes.items()},
    }


def ask(store, host, questions):
    """Each question opens a session of its own."""
    host.check_out("main")
    baseline = Bm25([memory for memory in store.list(limit=None) if memory.kind == "exchange"])
    for number, question in enumerate(questions):
        prompt, gold = question["prompt"], gold_sessions(question)
        recall = host.send(f"question-{number}", "UserPromptSubmit", prompt=prompt)
        firsts = {
            name: [hit.memory for hit in store.search(prompt, limit=5, reinforce=False, **options)]
            for name, options in (("found", {"rerank": True}), ("found, no reranker", {}))
        } | {"found, BM25": baseline.search(prompt, 5)}
        plain = firsts["found, BM25"][:_BASELINE_HITS]
        scores = {name: any(m.session in gold for m in hits) for name, hits in firsts.items()} | {
            "recalled": bool(gold & sessions_in(store, recall)),
            "recalled, BM25": any(memory.session in gold for memory in plain),
            "answered": holds(recall, question["evidence"]),
            "answered, BM25": any(
                holds(memory.text[:_BASELINE_CHARS], question["evidence"]) for memory in plain
            ),
        }
        yield question | {"recall": recall, "scores": scores}


def ask_mid_session(store, host, questions, sessions):
    """Each question follows the last exchange of another played session, which it is not about."""
    names = [session["session"] for session in sessions]
    Random(0).shuffle(names)
    for question in questions:
        gold = gold_sessions(question)
        names.remove(name := next(name for name in names if name not in gold))
        recall = host.send(name, "UserPromptSubmit", prompt=question["prompt"])
        question["scores"] |= {
            "recalled, mid-session": bool(gold & sessions_in(store, recall)),
            "answered, mid-session": holds(recall, question["evidence"]),
        }


def is_noticed(statement, kept):
    quote, session = _words(statement["quote"]), statement["id"].partition("/")[0]
    texts = (set(_words(memory.text)) for memory in kept if memory.session == session)
    return any(mean(word in text for word in quote) >= _QUOTE_SHARE_MIN for text in texts)


def measure(store, folder, sessions, labels):
    host = Host(store, folder)
    store.index(rerank=True)
    rows = list(play(host, sessions))
    store.sleep()
    store.index()
    kept = [m for m in store.list(limit=None) if m.session and m.kind not in recall_data.RAW_KINDS]
    asked = list(ask(store, host, labels["questions"]))
    ask_mid_session(store, host, asked, sessions)
    listed = [{"session": m.session, "kind": m.kind, "tags": m.tags, "text": m.text} for m in kept]
    for name, content in (("shown", rows), ("questions", asked), ("kept", listed)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1), encoding="utf-8")
    return {
        **session_measures(store, rows, set(labels["silent"])),
        **{name: mean(each["scores"][name] for each in asked) for name in asked[0]["scores"]},
        "noticed": mean(is_noticed(statement, kept) for statement in labels["lasting"]),
        "kept": len(kept),
        **{
            f"processor ms, {event}{' with text' * has_text}": 1000 * median(seconds)
            for (event, has_text), seconds in sorted(host.seconds.items())
        },
    }


def isolate(folder):
    """A home of its own, and no program but git, so that no real agent is found and asked."""
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "git").symlink_to(shutil.which("git"))
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    places = {"HOME": folder, "HMSYNC_HOME": folder / "home", "PATH": folder / "bin"}
    os.environ.update({name: str(path) for name, path in places.items()})


def _words(text):
    return re.findall(r"\w+", text.lower())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=recall_data.DATA, help="the sets' folder")
    parser.add_argument("--cache", type=Path, help="keeps the models' outputs, so spoils timings")
    parser.add_argument("--keep", type=Path, help="a new folder for the store and what was shown")
    arguments = parser.parse_args()
    sessions, labels = recall_data.coding_sessions(arguments.data)
    with tempfile.TemporaryDirectory() as scratch, cached_vectors(arguments.cache):
        folder = (arguments.keep or Path(scratch, "run")).resolve()
        isolate(folder)
        with Store() as store:
            for name, value in measure(store, folder, sessions, labels).items():
                print(f"{name}: {value:,.{3 if value <= 1 else 0}f}")


if __name__ == "__main__":
    main()
