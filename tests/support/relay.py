"""Real relays for tests: called directly, on loopback in a thread, or as a process."""

import asyncio
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import apsw
from msgspec.structs import replace

from hmsync_protocol import limits, messages, wire
from hmsync_relay.database import FILE_NAME, connect
from hmsync_relay.database.sqlite import SqliteDatabase
from hmsync_relay.errors import Refused
from hmsync_relay.relay import Relay
from hmsync_relay.scheduling import ConcurrentScheduler
from hmsync_relay.web.addresses import check_dialled
from hmsync_relay.web.options import Options
from tests.support.postgres import query

TOKEN = "test-sign-up-token"


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def run_now(coroutine):
    """The result of a coroutine that never suspends, as none does on an in-memory database."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return finished.value
    raise AssertionError("the coroutine suspended")


class _Inspectable:
    """Reaches behind a relay's back, as its operator or its disk might."""

    def set_quota(self, size):
        self.sql("UPDATE relay SET quota = $1", size)

    def post_notice(self, text):
        self.sql("UPDATE relay SET notice = $1, notice_expires = $2", text, 2**53)

    def items(self):
        """Every stored record and entry, by id."""
        rows = self.sql("SELECT id, item FROM places WHERE item IS NOT NULL")
        return {id: wire.decode(item, wire.Item) for id, item in rows}

    def entry_ids(self):
        """The ids in the entry logs, in order. A repaired one appears again."""
        rows = self.sql("SELECT id FROM places WHERE log = 1 ORDER BY space, position")
        return [id for (id,) in rows]

    def damage(self, item_id):
        """Flips a bit in the item's first chunk, or in its body if it has none."""
        item = self.items()[item_id]
        if item.chunks and item.chunks[0]:
            item = replace(item, chunks=(_flipped(item.chunks[0]), *item.chunks[1:]))
        else:
            item = replace(item, body=_flipped(item.body))
        update = "UPDATE places SET item = $1 WHERE id = $2 AND item IS NOT NULL"
        self.sql(update, wire.encode(item), item_id)


def _flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


class InProcessRelay(_Inspectable):
    """The real logic on in-memory SQLite: no thread, event loop, HTTP or rate limit."""

    def __init__(self, address="https://relay.test", token=TOKEN, clock=time.time):
        self.address = self.url = address
        self.token = token
        self._clock = clock
        self._random = random.Random(address)
        self.wipe()

    def call(self, route, session, body):
        """Returns the status and body that the route would have over HTTP."""
        try:
            return 200, wire.encode(self._answer(route, session, body))
        except wire.Invalid as fault:
            refusal = messages.Refusal("malformed", str(fault))
        except Refused as refused:
            refusal = refused.refusal
        return messages.STATUS[refusal.code], wire.encode(refusal)

    def sql(self, statement, *values):
        return self._database._writer.execute(statement, values).fetchall()

    def stored_bytes(self):
        """The whole database file, free pages included."""
        return self._database._writer.serialize("main")

    snapshot = stored_bytes

    def restore(self, snapshot):
        self._database = SqliteDatabase()
        if snapshot:
            self._database._writer.deserialize("main", snapshot)
        self.relay = run_now(
            Relay.open(
                self._database,
                token=self.token,
                clock=self._clock,
                random_bytes=self._random.randbytes,
            )
        )

    def wipe(self):
        self.restore(None)

    def _answer(self, route, session, body):
        if len(body) > limits.REQUEST_BYTES_MAX:
            raise Refused("too_large", "The request is too large.")
        if route == messages.CHALLENGE:
            return self.relay.sessions.challenge()
        if route == messages.LOGIN:
            login = wire.decode(body, messages.Login)
            check_dialled(login.address, [self.address], "")
            return self.relay.sessions.login(login)
        caller = self.relay.sessions.caller(session or "")
        if route == messages.SPACES:
            return run_now(self.relay.spaces(caller))
        return run_now(self.relay.sync(caller, wire.decode(body, messages.SyncRequest)))


class _OnLoopback(_Inspectable):
    """A context manager. Once started it has a `url`, and keeps its port when started again."""

    def __init__(self, data, token, database_url):
        self.data = Path(data)
        self.token = token
        self.database_url = database_url
        self.url = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def port(self):
        return int(self.url.rpartition(":")[2]) if self.url else 0

    def restart(self):
        self.stop()
        return self.start()

    def sql(self, statement, *values):
        if self.database_url:
            return query(self.database_url, statement, *values)
        connection = apsw.Connection(str(self.data / FILE_NAME))
        try:
            connection.set_busy_timeout(10_000)
            return connection.execute(statement, values).fetchall()
        finally:
            connection.close()

    def stored_bytes(self):
        """Every byte of every file in the data folder."""
        # Read by a child: closing a file in this process would drop SQLite's locks on it.
        script = "import sys\nfor p in sys.argv[1:]: sys.stdout.buffer.write(open(p, 'rb').read())"
        return subprocess.check_output([sys.executable, "-Sc", script, *self.data.iterdir()])

    def snapshot(self):
        copy = self.data.with_name(f"{self.data.name}.snapshot")
        self.sql("VACUUM INTO ?", str(copy))
        snapshot = copy.read_bytes()
        copy.unlink()
        return snapshot

    def restore(self, snapshot):
        """Restarts the relay on that snapshot."""
        self.stop()
        shutil.rmtree(self.data)
        self.data.mkdir()
        (self.data / FILE_NAME).write_bytes(snapshot)
        self.start()

    def wipe(self):
        """Restarts the relay empty."""
        self.restore(b"")


class ThreadRelay(_OnLoopback):
    """Starts in milliseconds. `options` are the fields of `Options`, such as `tls` or `limits`."""

    def __init__(self, data, token=TOKEN, *, database_url=None, clock=time.time, **options):
        super().__init__(data, token, database_url)
        self._clock = clock
        self._options = options
        self._thread = None

    def start(self):
        started = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run(started)], daemon=True)
        self._thread.start()
        self.url, self._ask_to_stop = started.result(30)
        return self

    def stop(self):
        if self._thread:
            self._ask_to_stop()
            self._thread.join()
            self._thread = None

    async def _run(self, started):
        from hmsync_relay.web.server import serving

        stopped, loop = asyncio.Event(), asyncio.get_running_loop()
        try:
            database = await connect(self.data, self.database_url, create=True)
            try:
                relay = await Relay.open(
                    database, token=self.token, clock=self._clock, scheduler=ConcurrentScheduler
                )
                async with serving(relay, Options(**{"port": self.port, **self._options})) as url:
                    started.set_result((url, lambda: loop.call_soon_threadsafe(stopped.set)))
                    await stopped.wait()
            finally:
                await database.close()
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)


class ProcessRelay(_OnLoopback):
    """`hmsync-relay serve` with `flags`. Its standard error is kept in the file `log`."""

    def __init__(self, data, token=TOKEN, *, database_url=None, flags=()):
        super().__init__(data, token, database_url)
        self.log = self.data.with_name(f"{self.data.name}.log")
        self.process = None
        self._flags = [*flags, *(["--database-url", database_url] if database_url else [])]

    def start(self):
        command = [sys.executable, "-m", "hmsync_relay", "serve", "--json"]
        command += ["--data", str(self.data), "--port", str(self.port), *self._flags]
        environment = os.environ | {"HMSYNC_RELAY_TOKEN": self.token or ""}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=environment
            )
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        self.shown = json.loads(line)
        self.url = self.shown["url"]
        return self

    def stop(self):
        """Asks the relay to stop, and returns its exit status."""
        self.process.send_signal(signal.SIGTERM)
        self.process.stdout.close()
        return self.process.wait()

    def kill(self):
        self.process.kill()
        self.stop()
