"""A relay that runs the real logic, and then alters, withholds, replays, forks and forges."""

from msgspec.structs import replace

from hmsync.sync.formats.keys import Keys
from hmsync_protocol import entries, messages, records, wire
from hmsync_protocol.messages import Logged, SyncReply
from tests.support.relay import InProcessRelay

_FORGER = Keys(b"a relay's own key")


class Liar:
    def __init__(self, world, relay):
        self._world, self._random, self.relay = world, world.random, relay
        self._forks = {}
        self._said = []

    def fork_for(self, device):
        """From now on this device talks to a copy that no one else sees."""
        fork = InProcessRelay(self.relay.address, clock=lambda: self._world.now)
        fork.restore(self.relay.snapshot())
        self._forks[device.name] = fork

    def call(self, device, route, session, body):
        status, reply = self._forks.get(device.name, self.relay).call(route, session, body)
        if route != messages.SYNC or status != 200 or self._random.random() < 0.5:
            return status, reply
        self._said.append(reply)
        lie = self._random.choice([self._alter, self._withhold, self._forge, self._blank, None])
        if lie is None:
            return status, self._random.choice(self._said)
        honest = wire.decode(reply, SyncReply)
        spaces = tuple(
            replace(
                each, roster=self._page(each.roster, lie), entries=self._page(each.entries, lie)
            )
            for each in honest.spaces
        )
        time = honest.time + self._random.choice([0, 0, -(10**8), 10**8])
        return status, wire.encode(replace(honest, spaces=spaces, time=time))

    def _page(self, page, lie):
        if not page or not page.items:
            return page
        items = list(page.items)
        at = self._random.randrange(len(items))
        if items[at].item:
            items[at : at + 1] = lie(items[at])
        if self._random.random() < 0.2:
            self._random.shuffle(items)
        return replace(page, items=tuple(items))

    def _withhold(self, logged):
        return self._random.choice([[], [Logged(logged.id)]])

    def _blank(self, logged):
        blank = replace(logged.item, chunks=tuple(b"" for _ in logged.item.chunks))
        return [replace(logged, item=blank)]

    def _alter(self, logged):
        parts = [logged.item.body, logged.item.signature, *logged.item.chunks]
        which = self._random.randrange(len(parts))
        if damaged := bytearray(parts[which]):
            damaged[self._random.randrange(len(damaged))] ^= 1 << self._random.randrange(8)
            parts[which] = bytes(damaged)
        return [replace(logged, item=wire.Item(parts[0], parts[1], tuple(parts[2:])))]

    def _forge(self, logged):
        """Signs with its own key: an erasure of the entry, or its own enrolment."""
        try:
            header = wire.decode(logged.item.body, entries.Header)
        except wire.Invalid:
            enrol = records.Enrol(_FORGER.identity)
            forged = records.sign_record(_FORGER.signing, self._world.space_id, (logged.id,), enrol)
        else:
            erases = (entries.Erasure(logged.id, (0,)),)
            header = replace(header, author=_FORGER.public, erases=erases)
            forged = entries.sign_entry(_FORGER.signing, header, logged.item.chunks)
        return [logged, Logged(forged.id, forged.item)]
