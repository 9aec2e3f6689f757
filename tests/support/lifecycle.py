"""For the life cycle's tests: turns of a session, and the scoring of corrections."""

import json
from pathlib import Path
from typing import NamedTuple

from hmsync.model.exchanges import Turn, exchange_of

OWN_PAIRS = Path(__file__).parents[1] / "lifecycle" / "data"


class CorrectionScore(NamedTuple):
    precision: float
    recall: float
    among_candidates: float
    retired_or_doubted: float


def read_pairs(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def score_corrections(store, clock, pairs):
    """Add all pairs to one project and sleep. A merge counts neither way."""
    olds = store.add_many({"text": pair["old"], "project": "p"} for pair in pairs)
    clock.advance(days=3)
    offered = 0
    for pair, old in zip(pairs, olds, strict=True):
        new = store.add(pair["new"], project="p")
        offered += pair["replaces"] and old.id in [memory.id for memory in new.candidates]
    retired = {change.memory for change in store.sleep().changes if change.action == "superseded"}
    doubted = {doubt.old for doubt in store.doubts(limit=10_000)}
    stale = {old.id for pair, old in zip(pairs, olds, strict=True) if pair["replaces"]}
    return CorrectionScore(
        precision=len(retired & stale) / max(1, len(retired)),
        recall=len(retired & stale) / len(stale),
        among_candidates=offered / len(stale),
        retired_or_doubted=len((retired | doubted) & stale) / len(stale),
    )


def edit_count(store):
    """How many edits the device holds, which is what it would have to sync."""
    with store._device.core.db.read() as connection:
        return connection.execute("SELECT count(*) FROM edits").get


def live_through(store, clock, days):
    """Sleep once on each of so many days."""
    for _ in range(days):
        clock.advance(days=1)
        store.sleep()


def take_turn(store, session, prompt="go on", reply="Done.", project="shop", **work):
    """Store an exchange as a hook does."""
    text, meta = exchange_of(Turn(prompt=prompt, reply=reply, **work))
    return store.add(text, kind="exchange", meta=meta, session=session, project=project)
