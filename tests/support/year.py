"""A year of daily use on an injected clock. The notes are model-written."""

import random
from typing import NamedTuple

RULES = (
    "Never deploy on Fridays.",
    "Monetary amounts are integer cents.",
    "Every migration must be reversible.",
)
# Each is decided on the first day, and again every two months.
DECISIONS = (
    "The release train leaves every {} days.",
    "Audit logs are kept for {} months.",
    "The upload limit is {} MB.",
)
FACTS = {
    "Invoices are rendered by a worker that needs the Noto fonts.": "which fonts do invoices need",
    "The card terminal drops its session when idle overnight.": "card terminal idle",
    "Lab results arrive over SFTP every five minutes.": "how do lab results arrive",
    "Odalys signs off on pricing changes.": "who signs off pricing",
    "The staging mail server swallows attachments.": "staging mail attachments",
    "Refunds older than a year need a paper form.": "old refunds form",
    "The barcode scanner types an Enter after each code.": "barcode scanner enter",
    "Surname lookup tolerates misspellings through trigrams.": "surname lookup misspellings",
}
CHATTER = (
    "Had {food} for lunch, then looked at the {thing} again.",
    "Spent the morning on the {thing}, nothing to report.",
    "Chatted about the {thing} over {food}.",
)
FOODS = ("noodles", "soup", "a sandwich", "curry", "coffee", "cake")
THINGS = ("invoices", "staging mail", "refunds", "scanner", "lab results", "pricing", "uploads")


class Month(NamedTuple):
    day: int
    rules_briefed: float
    latest_decisions_briefed: float
    stale_decisions_briefed: int
    old_chatter_briefed: int
    recall_at_3: float


def live_a_year(store, clock, sleep_every):
    """What the briefing and search give every 30 days. Without `sleep_every`, it never sleeps."""
    chance = random.Random(7)
    store.add_many({"text": rule, "kind": "rule", "project": "p"} for rule in RULES)
    store.add_many({"text": fact, "kind": "fact", "project": "p"} for fact in FACTS)
    decided, chatter = [], []
    for day in range(366):
        if day % 60 == 0:
            texts = [decision.format(10 + day // 60) for decision in DECISIONS]
            decided += [store.add(text, kind="decision", project="p") for text in texts]
        said = chance.choice(CHATTER).format(food=chance.choice(FOODS), thing=chance.choice(THINGS))
        chatter.append(store.add(said, project="p"))
        if day % 5 == 0:
            # Only half of the facts are ever used. The others must be found all the same.
            store.search(chance.choice(list(FACTS.values())[:4]), project="p")
        if sleep_every and day % sleep_every == 0:
            store.sleep()
        if day % 30 == 0:
            yield _look(store, day, decided, chatter[:-60])
        clock.advance(days=1)


def _look(store, day, decided, old_chatter):
    briefing = store.brief("p")
    stale, latest = decided[: -len(DECISIONS)], decided[-len(DECISIONS) :]
    found = [
        fact in [hit.memory.text for hit in store.search(q, project="p", limit=3, reinforce=False)]
        for fact, q in FACTS.items()
    ]
    return Month(
        day,
        sum(rule in briefing for rule in RULES) / len(RULES),
        sum(decision.text in briefing for decision in latest) / len(latest),
        sum(decision.text in briefing for decision in stale),
        sum(note.short_id in briefing for note in old_chatter),
        sum(found) / len(found),
    )
