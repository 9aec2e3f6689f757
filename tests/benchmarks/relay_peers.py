"""The other processes of the relay's benchmark: its baselines, and a client that floods it."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import apsw
import asyncpg
from aiohttp import web

from hmsync_protocol import messages
from hmsync_protocol.messages import Cursor
from hmsync_relay.cli.frame import run_loop
from tests.benchmarks.relay_load import Device

FLOOD_CONNECTIONS = 64
FLOODS = ("uploads", "downloads", "polls")


@contextmanager
def peer(*arguments):
    """Runs a function of this module as a process, and yields the first line that it prints."""
    command = [sys.executable, "-m", __spec__.name, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


async def bare(database, commits):
    """Stores each body durably, and checks nothing. `commits` is "each" or "shared"."""
    insert = await (_postgres if database.startswith("postgresql:") else _sqlite)(database)
    waiting = asyncio.Queue()

    async def handle(request):
        body = await request.read()
        if commits == "each":
            await insert([(body,)])
        else:
            waiting.put_nowait((body, stored := asyncio.Event()))
            await stored.wait()
        return web.Response(body=b"ok")

    app = web.Application()
    app.router.add_post(messages.SYNC, handle)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    while True:
        batch = [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]
        await insert([(body,) for body, _ in batch])
        for _, stored in batch:
            stored.set()


async def _sqlite(path):
    connection, thread = apsw.Connection(path), ThreadPoolExecutor(1)
    connection.pragma("journal_mode", "wal")
    connection.pragma("synchronous", "full")
    connection.execute("CREATE TABLE IF NOT EXISTS bodies (body BLOB)")

    def insert(rows):
        with connection:
            connection.executemany("INSERT INTO bodies VALUES (?)", rows)

    return lambda rows: asyncio.wrap_future(thread.submit(insert, rows))


async def _postgres(url):
    async def keep_session(_connection):
        """Saves the round trip of the pool's reset, as the relay does."""

    pool = await asyncpg.create_pool(url, min_size=8, max_size=8, reset=keep_session)
    await pool.execute("CREATE TABLE IF NOT EXISTS bodies (body BYTEA)")
    return lambda rows: pool.executemany("INSERT INTO bodies VALUES ($1)", rows)


async def flood(url, kind):
    """One device that repeats a request on many connections, and ignores refusals."""
    first = await Device(url).found()
    items = tuple(first.entry().item for _ in range(1000 if kind == "downloads" else 100))
    if kind == "downloads":
        for half in (items[:500], items[500:]):
            await first.sync(first.request(entries=half))
    fields = {"uploads": {"entries": items}, "downloads": {"entry_cursor": Cursor()}, "polls": {}}
    request = first.request(**fields[kind])

    async def hammer():
        device = Device(url, first.team)
        device.session = first.session
        while True:
            await device.post(messages.SYNC, request)

    print("flooding", flush=True)
    await asyncio.gather(*(hammer() for _ in range(FLOOD_CONNECTIONS)))


if __name__ == "__main__":
    run_loop({"bare": bare, "flood": flood}[sys.argv[1]](*sys.argv[2:]))
