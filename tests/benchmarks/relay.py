"""The relay under load on loopback, on SQLite and on PostgreSQL.

python -m tests.benchmarks.relay [writes] [notices] [floods] [purges] [idle] [downloads] [failover]
"""

import argparse
import asyncio
import gc
import os
import random
import resource
import statistics
import tempfile
import time
from contextlib import ExitStack, nullcontext
from itertools import count, pairwise
from pathlib import Path

import aiohttp
import psutil

from hmsync_protocol import messages, wire
from hmsync_protocol.limits import ERASURES_MAX
from hmsync_protocol.messages import Changed, SyncReply
from hmsync_relay.cli.frame import run_loop
from hmsync_relay.database import connect
from hmsync_relay.storage import places, spaces
from hmsync_relay.storage.places import Log, Place
from tests.benchmarks.relay_load import UNLIMITED, Device, founders
from tests.benchmarks.relay_peers import FLOODS, peer
from tests.support.postgres import Cluster
from tests.support.protocol import codes
from tests.support.relay import ProcessRelay

WRITERS = 100
# The machine's speed drifts, so whatever is compared takes turns, this many times.
WRITE_ROUNDS = 10
FLOOD_ROUNDS = 3


class Bench:
    """One back end. `scale` shrinks every size, for a quick trial."""

    def __init__(self, folder, cluster, scale, rate):
        self.cluster, self._scale, self.rate = cluster, scale, rate
        self._paths = (folder / str(number) for number in count())

    def size(self, full):
        return max(1, int(full * self._scale))

    def database(self):
        return self.cluster.new_database() if self.cluster else next(self._paths)

    def relay(self, flags=UNLIMITED, url=None):
        url = url or (self.cluster and self.cluster.new_database())
        return ProcessRelay(next(self._paths), database_url=url, flags=flags)


async def writes(bench):
    async def write(device, requests):
        for request in requests:
            if device.session:
                await device.sync(request)
            else:
                assert await device.post(messages.SYNC, request) == (200, b"ok")

    with (
        bench.relay() as relay,
        peer("bare", bench.database(), "each") as each,
        peer("bare", bench.database(), "shared") as shared,
    ):
        ours = await founders(relay.url, WRITERS)
        sides = [ours, *([Device(url) for _ in ours] for url in (each, shared))]
        seconds, process = [[], [], []], psutil.Process(relay.process.pid)
        cpu, size = sum(process.cpu_times()[:2]), bench.size(12)
        for _ in range(WRITE_ROUNDS):
            requests = [device.uploads(size) for device in ours]
            for devices, took in zip(sides, seconds, strict=True):
                started = time.perf_counter()
                await asyncio.gather(*map(write, devices, requests))
                took.append(time.perf_counter() - started)
        cpu = sum(process.cpu_times()[:2]) - cpu
    size *= WRITERS
    rate, *bare = (size / statistics.mean(took) for took in seconds)
    yield (
        f"{rate:,.0f} entries/s from {WRITERS} writers (rounds from {size / max(seconds[0]):,.0f} "
        f"to {size / min(seconds[0]):,.0f}); {1000 * cpu / size / WRITE_ROUNDS:.2f} ms of CPU each"
    )
    for commits, theirs in zip(("each", "shared"), bare, strict=True):
        yield f"bare handler, {commits} commit: {theirs:,.0f}/s; relay/bare {rate / theirs:.2f}"


async def notices(bench):
    with bench.relay(flags=()) as relay:
        devices = await founders(relay.url, WRITERS)
        delays = await _notice_delays(devices, bench.rate, bench.size(20))
    yield f"at {bench.rate} entries/s: {_percentiles(delays)}"


async def floods(bench):
    """Notices again. Each flood is a new device's, so its opening burst is included."""
    delays = {kind: [] for kind in (None, *FLOODS)}
    with bench.relay(flags=()) as relay:
        devices = await founders(relay.url, WRITERS)
        for kind in [*delays] * FLOOD_ROUNDS:
            with peer("flood", relay.url, kind) if kind else nullcontext():
                delays[kind] += await _notice_delays(devices, bench.rate, bench.size(3))
    for kind, found in delays.items():
        beside = f"beside a flood of {kind}" if kind else "alone"
        yield f"at {bench.rate} entries/s, {beside}: {_percentiles(found)}"


def _percentiles(delays):
    cuts = statistics.quantiles(delays, n=100)
    return f"p50 {cuts[49] * 1000:.1f} ms, p99 {cuts[98] * 1000:.1f} ms"


async def _notice_delays(devices, rate, seconds):
    """From when each write was due, so that a relay that falls behind cannot hide it."""
    delays, period = [], WRITERS / rate
    work = [(d, d.cursor.position, d.uploads(int(seconds / period))) for d in devices]

    async def write(device, requests, due):
        for request, at in zip(requests, due, strict=True):
            await asyncio.sleep(at - time.perf_counter())
            await device.sync(request)

    async def listen(socket, before, due):
        known = 0
        while known < len(due):
            length = wire.decode(await socket.receive_bytes(), Changed).entries - before
            delays.extend(time.perf_counter() - at for at in due[known:length])
            known = length

    async with _http() as http:
        sockets = [await device.watch(http) for device in devices]
        async with asyncio.TaskGroup() as tasks:
            for (device, before, requests), socket in zip(work, sockets, strict=True):
                first = time.perf_counter() + 0.1 + random.random() * period
                due = [first + period * number for number in range(len(requests))]
                tasks.create_task(write(device, requests, due))
                tasks.create_task(listen(socket, before, due))
    return delays


async def purges(bench):
    """Another device writes without a pause, while one request purges a whole space."""
    with bench.relay() as relay:
        purger, writer = await founders(relay.url, 2)
        entries = [purger.team.entry(os.urandom(10_000)) for _ in range(bench.size(10_000))]
        for at in range(0, len(entries), 80):
            await purger.sync(purger.request(entries=tuple(e.item for e in entries[at : at + 80])))
        named = [(entry, (0,)) for entry in entries]
        parts = (named[at : at + ERASURES_MAX] for at in range(0, len(named), ERASURES_MAX))
        request = purger.request(entries=tuple(purger.team.entry(erases=p).item for p in parts))
        purging, times = asyncio.create_task(purger.sync(request)), [time.perf_counter()]
        while not purging.done():
            await writer.sync(*writer.uploads(1))
            times.append(time.perf_counter())
        await purging
    waits = [after - before for before, after in pairwise(times)]
    yield (
        f"{len(entries):,} entries of 10 kB in {sum(waits):.1f} s; another's writes took "
        f"{statistics.median(waits) * 1000:.0f} ms, and at most {max(waits) * 1000:.0f} ms"
    )


async def idle(bench):
    async def connect_some(http, url):
        for _ in range(bench.size(250)):
            device = await Device(url).found()
            device.hang_up()
            sockets.append(await device.watch(http))
            readers.append(asyncio.create_task(sockets[-1].receive()))  # Answers the pings.

    sockets, readers = [], []
    with bench.relay() as relay:
        process = psutil.Process(relay.process.pid)
        empty = process.memory_info().rss / 1e6
        async with _http() as http:
            await asyncio.gather(*(connect_some(http, relay.url) for _ in range(20)))
            process.cpu_percent()
            await asyncio.sleep(bench.size(31))  # One round of pings.
            cpu, full = process.cpu_percent(), process.memory_info().rss / 1e6
            assert not any(reader.done() for reader in readers)
    yield f"{len(sockets):,} devices: {full:.0f} MB ({empty:.0f} MB empty), {cpu:.1f}% of a core"


async def downloads(bench):
    async def endless(device):
        while True:
            async for ids in device.pages():
                yield ids

    few, many = bench.size(10_000), bench.size(1_000_000)
    with bench.relay() as small, bench.relay() as large:
        sides = {
            f"{few:,} alone": await _filled(small, few),
            f"{few:,} beside {many:,}": await _filled(large, few),
            f"{many:,}": await _filled(large, many),
        }
        sources, seconds, entries = [*map(endless, sides.values())], [0, 0, 0], [0, 0, 0]
        while entries[-1] < many:
            for side, source in enumerate(sources):  # Page for page, so all meet the same noise.
                started = time.perf_counter()
                entries[side] += len(await anext(source))
                seconds[side] += time.perf_counter() - started
    for name, got, took in zip(sides, entries, seconds, strict=True):
        yield f"{got / took:,.0f} entries/s from a space of {name}"


async def _filled(relay, entries):
    """Written straight to the tables: one real entry, under many ids. No download reads by id."""
    device = await Device(relay.url).found()
    device.hang_up()
    id, item = device.team.id, device.entry().item
    database = await connect(relay.data, relay.database_url, create=False)
    for start in range(0, entries, 50_000):
        async with database.write() as transaction:
            space, batch = (await spaces.lock(transaction, [id]))[id], []
            for _ in range(min(50_000, entries - start)):
                space.entries = space.entries.after(entry := space.entries.position.to_bytes(32))
                batch.append(Place(id, Log.ENTRIES, space.entries, entry, item, repair=False))
            await places.append(transaction, batch)
            await spaces.save(transaction, [space], 0)
    await database.close()
    return device


async def failover(bench):
    async def write(device, urls):
        while not finished.is_set():
            entry, started = device.entry(), time.perf_counter()
            while not await _stored(device, entry):
                device.hang_up()
                device.url = random.choice(urls)
                await asyncio.sleep(0.2)
            acknowledged.add(entry.id)
            waits.append(time.perf_counter() - started)

    if not bench.cluster:
        return
    url, finished, acknowledged, waits = bench.database(), asyncio.Event(), set(), []
    with bench.relay(url=url) as one, bench.relay(url=url) as two:
        devices = [*await founders(one.url, WRITERS // 2), *await founders(two.url, WRITERS // 2)]
        async with asyncio.TaskGroup() as tasks:
            for device in devices:
                tasks.create_task(write(device, [one.url, two.url]))
            for fault, recovery in (
                (one.kill, one.start),
                (bench.cluster.crash, bench.cluster.start),
            ):
                await asyncio.sleep(3)
                await asyncio.to_thread(fault)
                await asyncio.to_thread(recovery)
            await asyncio.sleep(3)
            finished.set()
        stored = {id for device in devices async for ids in device.pages() for id in ids}
    yield (
        f"a node killed, then the database crashed: {len(acknowledged - stored)} of "
        f"{len(acknowledged):,} acknowledged entries lost; longest wait {max(waits):.1f} s"
    )


async def _stored(device, entry):
    try:
        status, body = await device.post(messages.SYNC, device.request(entries=(entry.item,)))
    except (OSError, EOFError):
        return False
    return status == 200 and not codes(wire.decode(body, SyncReply).spaces[0])


def _http():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


PARTS = {
    part.__name__: part for part in (writes, notices, floods, purges, idle, downloads, failover)
}


async def run(arguments):
    for back_end in arguments.only or ("sqlite", "postgres"):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            cluster = stack.enter_context(Cluster()) if back_end == "postgres" else None
            bench = Bench(folder, cluster, arguments.scale, arguments.rate)
            for name in arguments.parts or PARTS:
                async for line in PARTS[name](bench):
                    print(f"{back_end:8}  {name:9}  {line}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--only", choices=["sqlite", "postgres"], nargs=1)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rate", type=int, default=500, help="entries a second, for notices")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(10_000, most), most))
    gc.disable()  # Its pauses, over all the signed requests, would be timed as the relay's.
    run_loop(run(parser.parse_args()))


if __name__ == "__main__":
    main()
