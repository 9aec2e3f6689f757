"""Devices, two relays and the faulty network between them, all driven by one seed."""

import random
from dataclasses import dataclass, field
from functools import cache

from hmsync.storage import local_values
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import recovery
from hmsync.sync.client import Response
from hmsync.sync.errors import RelayUnreachable
from hmsync.sync.spaces import creating, invites, joining, relays
from hmsync.sync.tables import shared_settings
from hmsync_protocol.limits import REQUEST_BYTES_MAX
from tests.simulation.devices import Device
from tests.simulation.liar import Liar
from tests.support.relay import TOKEN, InProcessRelay

HONEST, OTHER = URLS = ("https://honest.test", "https://other.test")
DAY = 24 * 3600

_START = 1_800_000_000
# Joining is the costly part of a run, so seeds share this many starting points.
_OPENINGS = 8


@dataclass
class Write:
    """An acknowledged write. `word` is unique to it."""

    word: str
    memory: str
    device: Device


@dataclass
class History:
    """What really happened, which no device or relay can see."""

    writes: list[Write] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    purges: list[tuple[str, Device]] = field(default_factory=list)
    # Several people can create one memory: by deriving it, restoring it or accepting a proposal.
    creators: dict[str, set[str]] = field(default_factory=dict)
    copies: set[str] = field(default_factory=set)  # restored
    users: dict[str, str] = field(default_factory=dict)
    hostile_purges: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    demoted: set[str] = field(default_factory=set)
    # For each space key, the devices whose removal was known to someone who wrote under it.
    kept_from: dict[bytes, set[bytes]] = field(default_factory=dict)
    overturned: set[bytes] = field(default_factory=set)
    # For each device whose removal was overturned, the keys that others held while it was.
    handed_over: dict[bytes, set[bytes]] = field(default_factory=dict)
    intruders: list[Device] = field(default_factory=list)  # joined with a code that was no good
    puppets: list[tuple[bytes, Device]] = field(default_factory=list)  # with who invited each
    sealed: set[bytes] = field(default_factory=set)
    steps: list[str] = field(default_factory=list)


class World:
    def __init__(self, seed):
        self.random, self.now = random.Random(seed), _START
        self.relays = {url: InProcessRelay(url, clock=lambda: self.now) for url in URLS}
        self.devices: list[Device] = []
        self.history = History()
        self.space_id = self.words = self.liar = self.hostile = None
        self.loss = 0.0
        self.overlap = 0.0  # how often a device syncs with its other relay while it awaits a reply
        self.body_cap = REQUEST_BYTES_MAX
        self.cut = set()  # pairs of a device's name and a relay's address
        self.late = []  # requests that the network will deliver again
        self.backups = {}

    @classmethod
    def opened(cls, seed):
        world = cls(seed)
        world.space_id, world.words, devices, world.backups = _opening(seed % _OPENINGS)
        world.backups = dict(world.backups)
        world.devices = [Device(world, *device) for device in devices]
        for url, image in world.backups.items():
            world.relays[url].restore(image)
        world.loss = world.random.choice([0, 0.1, 0.25])
        world.overlap = world.random.choice([0, 0, 0.2])
        world.body_cap = world.random.choice([*[REQUEST_BYTES_MAX] * 5, 1500])
        if world.random.random() < 0.5:
            world.liar = Liar(world, world.relays[OTHER])
        if world.shared and world.random.random() < 0.5:
            world.hostile = world.devices[-1]
        return world

    @property
    def shared(self):
        return self.devices[0].space != PERSONAL_ID

    @property
    def honest(self):
        return [device for device in self.devices if device is not self.hostile]

    def deliver(self, device, url, route, session, body):
        lost = RelayUnreachable("Lost.", "Try again.")
        if (device.name, url) in self.cut or self.random.random() < self.loss / 2:
            raise lost
        if len(body) > self.body_cap:
            return Response(413, b"<html>")
        if self.liar and url == OTHER:
            status, reply = self.liar.call(device, route, session, body)
        else:
            status, reply = self.relays[url].call(route, session, body)
        if self.random.random() < self.loss:
            self.late.append((url, route, session, body))
        if self.random.random() < self.overlap:
            self._sync_meanwhile(device, OTHER if url == HONEST else HONEST)
        if self.random.random() < self.loss / 2:
            raise lost
        return Response(status, reply)

    def mend_network(self):
        self.loss, self.overlap, self.body_cap, self.cut = 0, 0, REQUEST_BYTES_MAX, set()

    def _sync_meanwhile(self, device, url):
        overlap, self.overlap = self.overlap, 0
        try:
            device.sync_with(url)
        finally:
            self.overlap = overlap

    def blank(self, name, person):
        return Device(self, name, person, _empty_image(), PERSONAL_ID)

    def enrol(self, inviter, name, person, role, device=None):
        code = invites.create(inviter.replicas, inviter.space, role, None, DAY).code
        inviter.sync_with(HONEST)
        device = device or self.blank(name, person)
        device.space = joining.join(device.replicas, device.post, invites.decode_code(code), person)
        with device.db.write() as sql:
            for url in URLS:
                local_values.put(sql, shared_settings.token_key(url), TOKEN)
        self.devices.append(device)
        return device


@cache
def _empty_image():
    return Device(World(0), "empty", "").image()


@cache
def _opening(number):
    """Three devices of one person; or a shared space with two admins and a writer."""
    world = World(f"opening {number}")
    first = world.blank("ada1", "ada")
    world.devices.append(first)
    creating.found_personal(first.replicas, first.post, HONEST, TOKEN, "ada")
    words = recovery.from_words(recovery.reveal(first.core))
    relays.add(first.replicas, first.post, PERSONAL_ID, OTHER, TOKEN)
    if number % 3:
        first.space = creating.found_shared(first.replicas, "acme")
        cast = [("bob", "bob", "admin"), ("cy", "cy", "writer")]
    else:
        cast = [("ada2", "ada", None), ("ada3", "ada", None)]
    for member in cast:
        world.enrol(first, *member)
    for _ in range(3):
        for device in world.devices:
            for url in URLS:
                device.sync_with(url)
    with first.reading() as replica:
        space_id = replica.id
    devices = [(d.name, d.person, d.image(), d.space) for d in world.devices]
    return space_id, words, devices, {url: world.relays[url].snapshot() for url in URLS}
