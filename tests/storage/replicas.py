"""Devices in memory that hand each other change sets directly."""

import random
from pathlib import Path

from hmsync.model.drafts import parse_changes, parse_draft
from hmsync.model.filters import OWNER, Filters
from hmsync.settings import Settings
from hmsync.storage import changesets
from hmsync.storage.core import Core
from hmsync.storage.database import Database
from hmsync.storage.edit_rows import Received
from hmsync.storage.spaces import PERSONAL_ID
from tests.support.clock import FakeClock


class Replica:
    def __init__(self, seed):
        self.clock = FakeClock()
        randomness = random.Random(seed).randbytes
        self.core = Core(Path(), b"", Database(None, b""), Settings(), self.clock, randomness)

    def add(self, text, **arguments):
        return self.core.writer.add([parse_draft({"text": text, **arguments})], OWNER)[0].id

    def find(self, id):
        return self.core.reader.find(id, OWNER)

    def edit(self, id, **fields):
        self.core.writer.edit(self.find(id), parse_changes(fields))

    def get(self, id):
        return self.core.reader.memory(self.find(id).row)

    def everything(self):
        return {memory.id: memory for memory in self.core.reader.matching(Filters(status="any"))}

    def change_sets(self):
        with self.core.db.read() as connection:
            return [
                changesets.pack(body) for (body,) in connection.execute("SELECT body FROM edits")
            ]

    def receive(self, change_sets):
        received = [Received(*changesets.unpack(change_set), "") for change_set in change_sets]
        self.core.ledger.receive(PERSONAL_ID, received)


def exchange(*replicas):
    change_sets = [change_set for replica in replicas for change_set in replica.change_sets()]
    for replica in replicas:
        replica.receive(change_sets)
