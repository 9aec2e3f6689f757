"""Random histories of three devices that write, sleep, undo and exchange edits in any order."""

import contextlib
import random

import pytest

from hmsync.lifecycle.errors import CannotUndo
from hmsync.lifecycle.service import Lifecycle
from hmsync.lifecycle.sleep import journal
from hmsync.model.drafts import Changes, Draft
from hmsync.model.edits import decode_edit
from hmsync.model.filters import OWNER, Filters
from hmsync.recall.service import Recall
from hmsync.settings import Settings
from hmsync.storage.core import Core
from hmsync.storage.database import Database
from hmsync.storage.edit_rows import Received
from hmsync.storage.spaces import PERSONAL_ID

TEXTS = (
    *(f"The API listens on port {port}." for port in (80, 81, 82)),
    *("Backups are kept in S3.", "backups are kept in S3", "Never push to main."),
    *(f"Hello. We decided to keep logs for {days} days." for days in (7, 30)),
    *(
        f"Asked Zorblax about {thing}. Never push to main."
        for thing in ("tax", "pay", "rent", "gas")
    ),
)
EVERYTHING = Filters(status="any", layer=(2, 3, 4, 5, 6))


class Sleeper:
    def __init__(self, home, clock, chance):
        self.core = Core(home, b"", Database(None, b""), Settings(), clock, chance.randbytes)
        self.lifecycle = Lifecycle(self.core, Recall(self.core))

    def sleep(self):
        return [c for c in self.lifecycle.sleep(OWNER).changes if c.action != "archived"]

    def hear(self, other):
        with other.core.db.read() as connection:
            bodies = [body for (body,) in connection.execute("SELECT body FROM edits")]
        self.core.ledger.receive(PERSONAL_ID, [Received(decode_edit(b), b, "") for b in bodies])

    def act(self, chance, peers, undoing):
        places, writer = self.core.reader.locate(Filters()), self.core.writer
        match chance.choice(["add"] * 4 + ["sleep", "sleep", "hear", "hear", "change"]):
            case "add":
                kind = chance.choice(("note", "note", "fact", "exchange"))
                writer.add([Draft(chance.choice(TEXTS), kind)], OWNER)
            case "sleep":
                for change in self.sleep()[: undoing * chance.randrange(2)]:
                    with contextlib.suppress(CannotUndo):
                        journal.undo(self.core, OWNER, change.id)
            case "hear":
                self.hear(chance.choice(peers))
            case "change" if places and chance.random() < 0.5:
                writer.forget(chance.choice(places))
            case "change" if places:
                writer.edit(chance.choice(places), Changes(text=chance.choice(TEXTS)))


def exchange(devices):
    for device in (*devices, *devices):
        for other in devices:
            device.hear(other)


@pytest.mark.parametrize("seed", range(6))
def test_devices_that_slept_apart_come_to_rest_on_the_same_memories(seed, tmp_path, clock):
    chance, undoing = random.Random(seed), seed % 3 == 0
    devices = [Sleeper(tmp_path, clock, chance) for _ in range(3)]
    for _ in range(45):
        clock.advance(hours=1)
        chance.choice(devices).act(chance, devices, undoing)
    exchange(devices)
    for device in devices:
        device.sleep()
    exchange(devices)
    assert [device.sleep() for device in devices] == [[], [], []]

    views = [device.core.reader.matching(EVERYTHING) for device in devices]
    assert views[0] == views[1] == views[2]
    live = [m for m in views[0] if m.status == "active" and m.kind != "exchange" and not m.conflict]
    assert all(any(memory.text in text for text in TEXTS) for memory in live if memory.layer != 6)
    if not undoing:
        lasting = [m.text.lower().rstrip(".") for m in live if not m.text.startswith("Asked")]
        assert len(lasting) == len(set(lasting))
