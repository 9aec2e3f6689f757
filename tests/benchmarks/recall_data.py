"""Reads the evaluation sets into memories to add and questions to ask."""

import json
import lzma
import re
from datetime import UTC, datetime
from pathlib import Path

DATA = Path(__file__).parents[3] / "shared" / "data"
RAW_KINDS = ("exchange", "milestone")  # What capture writes of every session.


def locomo(path):
    """For each conversation: its turns, and its questions with the turns that answer them."""
    for sample in json.loads(Path(path).read_text(encoding="utf-8")):
        turns = list(_locomo_turns(sample["conversation"]))
        known = {turn["meta"]["turn"] for turn in turns}
        questions = [
            (item["question"], set(re.findall(r"D\d+:\d+", " ".join(item["evidence"]))) & known)
            for item in sample["qa"]
            if item["category"] != 5
        ]
        yield turns, [(question, evidence) for question, evidence in questions if evidence]


def _locomo_turns(conversation):
    for session, turns in conversation.items():
        if re.fullmatch(r"session_\d+", session):
            at = _time(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
            for turn in turns:
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                yield {
                    "text": turn["text"] + photo,
                    "kind": "exchange",
                    "speaker": turn["speaker"],
                    "session": session,
                    "at": at,
                    "meta": {"turn": turn["dia_id"]},
                }


def longmemeval(path):
    """For each question: its turns, its text, when it is asked, and the sessions that answer it."""
    with lzma.open(path) if str(path).endswith(".xz") else Path(path).open("rb") as file:
        items = json.load(file)
    layout = "%Y/%m/%d (%a) %H:%M"
    for item in items:
        if item["question_id"].endswith("_abs"):  # It has no answer.
            continue
        # The real ids give the answers away.
        names = {id: f"s{number}" for number, id in enumerate(item["haystack_session_ids"])}
        sessions = zip(
            item["haystack_session_ids"],
            item["haystack_dates"],
            item["haystack_sessions"],
            strict=True,
        )
        turns = [
            {
                "text": turn["content"],
                "kind": "exchange",
                "speaker": turn["role"],
                "session": names[id],
                "at": _time(date, layout),
            }
            for id, date, session in sessions
            for turn in session
            if turn["content"].strip()
        ]
        answers = {names[id] for id in item["answer_session_ids"]}
        yield turns, item["question"], _time(item["question_date"], layout), answers


def notes(path):
    """The notes' texts, and for each query its type, its text and the texts that answer it."""
    content = json.loads(Path(path).read_text(encoding="utf-8"))
    texts = {note["ref"]: note["text"] for note in content["notes"]}
    queries = [
        (query["type"], query["query"], {texts[id] for id in query["refs"]})
        for query in content["queries"]
    ]
    return list(texts.values()), queries


def coding_sessions(folder):
    """The recorded sessions, and their labels."""
    with lzma.open(Path(folder, "sessions-dev.jsonl.xz"), "rt", encoding="utf-8") as lines:
        sessions = list(map(json.loads, lines))
    return sessions, json.loads(Path(folder, "sessions-dev-labels.json").read_bytes())


def _time(text, layout):
    return datetime.strptime(text, layout).replace(tzinfo=UTC)
