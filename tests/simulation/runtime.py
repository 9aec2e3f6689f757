"""What the real scheduler runs on here: a clock that the run moves, and sockets that can die.

Nothing runs by itself. Workers take their turns while the device waits, in `wait` or `run_for`.
"""

from dataclasses import dataclass, field

from hmsync.sync.errors import RelayUnreachable
from hmsync.sync.transport.watch import HEARTBEAT_SECONDS
from hmsync_protocol.messages import Changed
from tests.support.relay import run_now

TIMEOUT_SECONDS = 20
# The client pings after `HEARTBEAT_SECONDS` of silence, and waits half as long for an answer.
NOTICED_AFTER_SECONDS = 1.5 * HEARTBEAT_SECONDS


@dataclass(eq=False)
class Socket:
    url: str
    relay: object  # the process that accepted it, which a wipe or a restore replaces
    spaces: tuple
    on_notice: object
    told: dict = field(default_factory=dict)
    silent_for: float | None = None


class Runtime:
    def __init__(self, device):
        self.device, self.world, self.http = device, device.world, self
        self.clock = 1000.0
        self.workers, self.sockets = [], []
        self.dead = set()  # relays whose kept HTTP connection is dead, though nothing says so
        self.hurried = False  # the caller is a read or a close
        self.posts = 0

    def now(self):
        return self.clock

    def jitter(self):
        return self.world.random.uniform(0.5, 1)

    def start(self, worker, changed):
        self.workers.append(worker)

    def in_background(self, work):
        return work

    def close(self, awaited=(), seconds=0):
        self.dead.clear()

    def post(self, url, route, session, body):
        self.posts += 1
        if url in self.dead:
            self.dead.discard(url)
            self.clock += TIMEOUT_SECONDS
            raise RelayUnreachable("Timed out.", "Try again.")
        return self.device.post(url, route, session, body)

    def watch(self, url, session, spaces, on_notice):
        socket = Socket(url, self.world.relays[url].relay, spaces, on_notice)
        self.sockets.append(socket)
        return lambda: socket in self.sockets and self.sockets.remove(socket)

    def wait(self, changed, seconds):
        """A request on a dead connection outlasts a read's wait, so it is left until later."""
        hung = self.dead if self.hurried else ()
        self._turn(seconds, [worker for worker in self.workers if worker.url not in hung])

    def run_for(self, seconds, until=lambda: False):
        end = self.clock + seconds
        while self.clock < end and not until():
            self._turn(end - self.clock, self.workers)

    def silence(self, url):
        """Its connections to the relay die with no word, as when a NAT forgets them."""
        self.dead.add(url)
        for socket in self.sockets:
            if socket.url == url and socket.silent_for is None:
                socket.silent_for = 0

    def suspend(self, seconds):
        """The computer sleeps. The heartbeat's timer does not count that time."""
        for url in self.world.relays:
            self.silence(url)
        self.clock += seconds

    def _turn(self, seconds, workers):
        """One worker's turn; or, if none is due, time passes until one is."""
        for socket in list(self.sockets):
            self._deliver(socket)
        running = [worker for worker in workers if not worker.stopped]
        if due := [worker for worker in running if worker.state.alarm <= self.clock]:
            worker = self.world.random.choice(due)
            worker.on_alarm()
            if worker.error:
                raise AssertionError(f"the worker for {worker.url} failed") from worker.error
            self.clock += 0.001
            return
        end = min([self.clock + seconds, *(worker.state.alarm for worker in running)])
        for socket in (each for each in self.sockets if each.silent_for is not None):
            socket.silent_for += end - self.clock
        self.clock = end

    def _deliver(self, socket):
        relay = self.world.relays[socket.url].relay
        if socket.silent_for is not None:
            if socket.silent_for >= NOTICED_AFTER_SECONDS:
                socket.on_notice(None)
        elif relay is not socket.relay or (self.device.name, socket.url) in self.world.cut:
            socket.on_notice(None)
        else:
            lengths, key = run_now(relay.lengths(socket.spaces)), self.device.replicas.own_keys()
            for space in socket.spaces:
                notice = lengths.get((space, key.public), Changed(space))
                if socket.told.get(space) != notice:
                    socket.told[space] = notice
                    socket.on_notice(notice)
