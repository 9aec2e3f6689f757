"""The labelled sentences that the classifier is fitted to, and those that it is measured on."""

import hashlib
import json
import lzma
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from hmsync.lifecycle.classifier import PASTED, context_of, tokens
from hmsync.lifecycle.clauses import clauses
from hmsync.lifecycle.extraction import may_be_a_cause

HERE = Path(__file__).parent
KINDS = ("rule", "preference", "decision", "fact", "lesson")
NONE, LOCAL, ALONE = range(3)
# A filled frame says less that is new than a sentence that was written whole.
FILLED_WEIGHT = 0.1
# Sections of parts.txt, how many frames each filler gets, and the kind and weight of the result.
_RECIPES = (
    ("convention", "frame", 6, "rule", FILLED_WEIGHT),
    ("convention", "lasting frame", 4, "rule", FILLED_WEIGHT),
    ("vice", "vice frame", 7, "rule", FILLED_WEIGHT),
    ("restraint", "restraint frame", 4, None, 2 * FILLED_WEIGHT),
    ("demand", "subject frame", 7, "rule", FILLED_WEIGHT),
    ("task", "frame", 8, None, FILLED_WEIGHT),
    ("task", "passing frame", 2, None, FILLED_WEIGHT),
    ("property", "system frame", 5, "fact", 1.0),
    ("reminder", "reminder frame", 4, "fact", 0.5),
    ("about oneself", "own frame", 3, "fact", 0.5),
    ("choice", "choice frame", 5, "decision", 1.0),
    ("reason", "failure frame", 4, "lesson", 1.0),
    ("cause", "cause frame", 5, "lesson", 1.0),
)
_LONG = frozenset(["LONG message"])
_CONTEXTS = ((frozenset(), _LONG, _LONG | {PASTED}), (0.8, 0.12, 0.08))


class Example(NamedTuple):
    text: str
    grade: int
    kind: str | None = None
    session: str | None = None
    context: frozenset[str] = frozenset()
    weight: float = 1.0
    stands_alone: bool = True


def sections(name):
    found = {}
    for line in (HERE / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            section = found[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            section.append(line)
    return found


def digest(sentence):
    return hashlib.sha256(sentence.encode()).hexdigest()[:8]


def labels(source):
    listed = json.loads((HERE / "labels.json").read_text())[source]
    grades = {"none": NONE, "local": LOCAL, "alone": ALONE}
    return {each: grades[grade] for grade, digests in listed.items() for each in digests}


def untrained():
    files = ("tuning.txt", "held-out.txt")
    return {f"{file} {name}": texts for file in files for name, texts in sections(file).items()}


def vocabulary():
    """The common words of this folder's own sentences, so that the weights hold no outside text."""
    counts = Counter()
    for name, texts in (sections("sentences.txt") | sections("parts.txt")).items():
        counts.update(
            [word for text in texts for word in tokens(text)] * (3 if "frame" in name else 1)
        )
    return frozenset(word for word, count in counts.items() if count >= 3)


def written():
    """People's sentences from this folder. Some are put in a long or a pasted message."""
    rng = random.Random(0)
    grades = {**dict.fromkeys(KINDS, ALONE), "local": LOCAL, "none": NONE}
    whole = [
        Example(text, grades[name], name if name in KINDS else "decision" * (name == "local"))
        for name, texts in sections("sentences.txt").items()
        if name in grades
        for text in texts
    ]
    filled = [example for recipe in _RECIPES for example in _filled(rng, *recipe)]
    return [e._replace(context=rng.choices(*_CONTEXTS)[0]) for e in (*whole, *filled)]


def written_causes():
    found = sections("sentences.txt")
    grades = {"agent cause": ALONE, "agent none": NONE}
    whole = [
        Example(text, grade, weight=2) for name, grade in grades.items() for text in found[name]
    ]
    recipes = [recipe for recipe in _RECIPES if "lesson" in recipe]
    return [*whole, *(e for recipe in recipes for e in _filled(random.Random(0), *recipe))]


def _filled(rng, fillers, frames, count, kind, weight):
    parts = sections("parts.txt")
    parts["subject frame"] = [f"{subject} {{}}" for subject in parts["subject"]]
    for filler in parts[fillers]:
        for frame in rng.sample(parts[frames], count):
            text = frame.format(filler)
            if rng.random() < 0.6:
                text = text[0].upper() + text[1:] + "." * (text[-1] != "?")
            liking = kind and any(word in text.lower() for word in ("prefer", "like it", "hate"))
            yield Example(
                text, ALONE if kind else NONE, "preference" if liking else kind, weight=weight
            )


def read_sessions(data):
    with lzma.open(data / "sessions-dev.jsonl.xz", "rt") as lines:
        return [json.loads(line) for line in lines]


def is_own(exchange):
    """The host's wrappers and approved plans are not the person's words."""
    return not exchange["prompt"].startswith(("<", "Implement the following plan"))


def from_sessions(sessions):
    """People's clauses, and agents' sentences that could be causes. Each once in a session."""
    said, causes = labels("sessions"), labels("causes")
    people, agents = {}, {}
    for session in sessions:
        name = session["session"]
        for exchange in session["exchanges"]:
            prompt = exchange["prompt"]
            for clause in clauses(prompt) if is_own(exchange) else ():
                grade = said.get(digest(clause.sentence), NONE)
                context = frozenset(context_of(prompt, exchange["reply"]))
                people[name, clause.text] = Example(
                    clause.text, grade, None, name, context, stands_alone=bool(clause.passage)
                )
            for clause in clauses(exchange["reply"]):
                if may_be_a_cause(clause):
                    grade = causes.get(digest(clause.sentence), NONE)
                    agents[name, clause.text] = Example(clause.text, grade, None, name)
    return list(people.values()), list(agents.values())


def from_chats(data):
    grades = labels("longmemeval")
    with lzma.open(data / "longmemeval-s-dev.json.xz", "rt") as file:
        chats = [chat for question in json.load(file) for chat in question["haystack_sessions"]]
    messages = {turn["content"] for chat in chats for turn in chat if turn["role"] == "user"}
    found = {
        clause.text: grades[digest(clause.sentence)]
        for message in messages
        for clause in clauses(message)
        if digest(clause.sentence) in grades
    }
    return [Example(text, grade) for text, grade in sorted(found.items())]


def from_notes(data):
    """The first sentence of each note. Those of kind `note` are chatter."""
    notes = json.loads((data / "notes-dev.json").read_text())["notes"]
    grades = {**dict.fromkeys(KINDS, ALONE), "note": NONE}
    return [
        Example(clause.text, grades[note["kind"]], weight=0.5)
        for note in notes
        if note["kind"] in grades
        for clause in clauses(note["text"])[:1]
    ]
