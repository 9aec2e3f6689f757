"""The relay under load on loopback, on SQLite and on PostgreSQL.

python -m tests.benchmarks.relay [writes] [notices] [idle] [downloads] [failover]
"""

import argparse
import asyncio
import gc
import random
import resource
import statistics
import tempfile
import time
from contextlib import ExitStack, nullcontext
from itertools import count
from pathlib import Path

import aiohttp
import psutil

from hmsync_protocol import messages, wire
from hmsync_protocol.messages import Changed, SyncReply
from hmsync_relay.database import connect
from hmsync_relay.storage import places, spaces
from hmsync_relay.storage.places import Log, Place
from tests.benchmarks.relay_load import UNLIMITED, Device, founders
from tests.benchmarks.relay_peers import peer
from tests.support.postgres import Cluster
from tests.support.protocol import codes
from tests.support.relay import ProcessRelay

WRITERS = 100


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
    async def rate(send, work):
        async def write(device, requests):
            for request in requests:
                await send(device, request)
            device.hang_up()

        started = time.perf_counter()
        await asyncio.gather(*(write(*each) for each in work))
        return sum(len(requests) for _, requests in work) / (time.perf_counter() - started)

    async def post(device, request):
        assert await device.post(messages.SYNC, request) == (200, b"ok")

    with bench.relay() as relay:
        work = [(d, d.uploads(bench.size(60))) for d in await founders(relay.url, WRITERS)]
        process = psutil.Process(relay.process.pid)
        process.cpu_percent()
        ours = await rate(Device.sync, work)
        milliseconds = process.cpu_percent() * 10 / ours
        yield f"{ours:,.0f} entries/s from {WRITERS} writers; {milliseconds:.2f} ms of CPU each"
    for commits in ("each", "shared"):
        with peer("bare", bench.database(), commits) as url:
            bare = await rate(post, [(Device(url), requests) for _, requests in work])
        yield f"bare handler, {commits} commit: {bare:,.0f}/s; relay/bare {ours / bare:.2f}"


async def notices(bench):
    for flooded in (False, True):
        # The flooder meets the limit on a device. The one on an address is lifted, as all share it.
        with bench.relay(UNLIMITED[2:]) as relay:
            work = [(d, d.uploads(bench.size(25))) for d in await founders(relay.url, WRITERS)]
            with peer("flood", relay.url) if flooded else nullcontext():
                delays = await _notice_delays(work, bench.rate)
        cuts = statistics.quantiles(delays, n=100)
        yield (
            f"at {bench.rate} entries/s{', beside a flood' if flooded else ''}: "
            f"p50 {cuts[49] * 1000:.1f} ms, p99 {cuts[98] * 1000:.1f} ms"
        )


async def _notice_delays(work, rate):
    """From when each write was due, so that a relay that falls behind cannot hide it."""
    delays, period = [], WRITERS / rate

    async def write(device, requests, due):
        for request, at in zip(requests, due, strict=True):
            await asyncio.sleep(at - time.perf_counter())
            await device.sync(request)
        device.hang_up()

    async def listen(socket, due):
        known = 0
        while known < len(due):
            length = wire.decode(await socket.receive_bytes(), Changed).entries
            delays.extend(time.perf_counter() - at for at in due[known:length])
            known = length

    async with _http() as http:
        sockets = [await device.watch(http) for device, _ in work]
        async with asyncio.TaskGroup() as tasks:
            for (device, requests), socket in zip(work, sockets, strict=True):
                first = time.perf_counter() + 0.1 + random.random() * period
                due = [first + period * number for number in range(len(requests))]
                tasks.create_task(write(device, requests, due))
                tasks.create_task(listen(socket, due))
    return delays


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

    sizes = bench.size(10_000), bench.size(1_000_000)
    with bench.relay() as small, bench.relay() as large:
        devices = [await _filled(*each) for each in zip((small, large), sizes, strict=True)]
        sources, seconds, entries = [endless(d) for d in devices], [0, 0], [0, 0]
        while entries[1] < sizes[1]:
            for side, source in enumerate(sources):  # Page for page, so both meet the same noise.
                started = time.perf_counter()
                entries[side] += len(await anext(source))
                seconds[side] += time.perf_counter() - started
    for size, got, took in zip(sizes, entries, seconds, strict=True):
        yield f"{got / took:,.0f} entries/s with {size:,} stored"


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


PARTS = {part.__name__: part for part in (writes, notices, idle, downloads, failover)}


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
    asyncio.run(run(parser.parse_args()))


if __name__ == "__main__":
    main()
