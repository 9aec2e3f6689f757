"""When to sync with one relay: a state machine that does no I/O. Read `TRANSITIONS` first.

`step(state, event, now)` returns the next state, and the actions for a driver to perform. The
driver sends `Timer` at `state.alarm`, and reports what its actions bring about as further events.
Times are seconds on a steady clock that keeps counting while the computer sleeps.

Requests are numbered. Whoever made request `n` can wait until `state.pulled >= n`, when the
relay's changes have been applied, or `state.finished >= n`, when ours have been sent too.

A new phase gets no tick unless it is in `RESTING`, and so needs a time of its own in `State.alarm`.
An action that takes time must come from a `TIMER` row: only `RelayWorker.on_alarm` performs those.
"""

import math
from collections.abc import Callable, Mapping
from copy import copy
from enum import Enum, Flag, auto
from typing import Any

from msgspec import Struct

_TICK_SECONDS = 2.0  # how often to look for other processes' writes, and for new vectors
_ASLEEP_SECONDS = 5.0  # no event for this long means that the computer has slept
_POLL_SECONDS, _POLL_SECONDS_LIVE = 30.0, 600.0
# A burst of writes shares entries and the write lock: a push waits for a pause, up to a limit.
_PAUSE_SECONDS, _BURST_SECONDS_MAX = 0.015, 0.25
_BACKOFF_SECONDS_MIN, _BACKOFF_SECONDS_MAX = 0.1, 60.0

# For each space's id, a position in its roster log and one in its entry log.
Positions = Mapping[bytes, tuple[int, int]]


class Phase(Flag):
    IDLE = auto()  # nothing to do
    WAITING = auto()  # a session is wanted, once a back-off or a burst of writes has ended
    SYNCING = auto()  # a session is running
    STOPPED = auto()


class Signal(Enum):
    """The events that carry no data."""

    TIMER = auto()
    CALLING = auto()  # the session has begun a call to the relay
    ANSWERED = auto()  # that call has ended, with or without a reply
    PULLED = auto()  # the session has applied all that the relay has
    SOCKET_LOST = auto()
    STOP = auto()


class Request(Struct, frozen=True):
    urgent: bool = False  # someone is waiting: skip the back-off, and do not trust the socket
    full: bool = False  # do not trust the socket, and send late vectors too
    stay_live: bool = False  # open a socket without waiting for the first tick


class Finished(Struct, frozen=True):
    read: Positions
    in_sync: frozenset[int] = frozenset()
    failed: bool = False  # as a whole
    refused: bool = False  # for some space, such as by its quota
    retry_after: float = 0


class Notice(Struct, frozen=True):
    """From the socket: how long a space's two logs are."""

    space: bytes
    lengths: tuple[int, int]


class Action(Enum):
    SYNC = auto()  # run a session as `state.session` describes, then send `Finished`
    REFRESH = auto()  # look for relays that another process has added or removed
    CHECK_BACKLOG = auto()  # send a full `Request` if the database has anything for this relay
    OPEN_SOCKET = auto()  # for `state.watched`, in place of any that is open
    CLOSE_SOCKET = auto()
    DISCONNECT = auto()  # drop kept HTTP connections


class Backoff(Struct, frozen=True):
    failures: int = 0
    failed_at: float = 0.0
    until: float = 0.0  # the device's own choice, which an urgent request overrides
    not_before: float = 0.0  # the relay's, from Retry-After, which nothing overrides

    def after_failure(self, now: float, jitter: float, retry_after: float = 0) -> "Backoff":
        wait = min(_BACKOFF_SECONDS_MIN * 2 ** min(self.failures, 20), _BACKOFF_SECONDS_MAX)
        return Backoff(self.failures + 1, now, now + retry_after + jitter * wait, now + retry_after)


class Session(Struct, frozen=True):
    """What was known when a session started."""

    request: int = 0
    current: bool = False  # the socket showed nothing to fetch, so it may upload at once
    full: bool = False
    announced: Positions = {}


class State(Struct):
    automatic: bool  # whether it polls and retries unasked
    wants_socket: bool
    jitter: float  # from 0.5 to 1, so that a relay's devices do not all retry at one instant
    event_at: float
    ticked_at: float
    backoff: Backoff = Backoff()
    offers_socket: bool = True  # a folder does not, and is polled
    phase: Phase = Phase.IDLE
    # Requests, and what those that no session has taken up yet ask for.
    requested: int = 0
    pulled: int = 0
    finished: int = 0
    urgent: bool = False
    full: bool = False
    in_burst: bool = False
    requested_at: float = -math.inf
    # The running session, or the last one.
    session: Session = Session()
    calling_for: int = 0  # the last request made before the call began, which its reply answers
    calling_since: float | None = None
    call_seconds: float = 0.0
    finished_at: float = -math.inf
    last: Finished = Finished({})
    space_backoff: Backoff = Backoff()  # apart, so that one space's refusal delays no other
    # The socket.
    watched: tuple[bytes, ...] = ()
    announced: Positions = {}
    socket_backoff: Backoff = Backoff()

    @property
    def live(self) -> bool:
        """Whether the socket has reported on every space."""
        return bool(self.announced) and self.announced.keys() == self.last.read.keys()

    @property
    def behind(self) -> bool:
        """Whether the socket has announced more than has been read."""
        return any(
            length > position
            for space, lengths in self.announced.items()
            for length, position in zip(lengths, self.last.read.get(space, (0, 0)), strict=True)
        )

    def is_current(self, now: float) -> bool:
        """Whether the socket shows that there is nothing to fetch."""
        return self.live and not (self.backoff.failures or self.behind or _has_slept(self, now))

    @property
    def start_at(self) -> float:
        """When a wanted session may start."""
        if self.urgent:
            return self.backoff.not_before
        pause = min(self.requested_at + _PAUSE_SECONDS, self.finished_at + _BURST_SECONDS_MAX)
        return max(self.backoff.until, pause if self.in_burst and not self.behind else 0)

    @property
    def alarm(self) -> float:
        tick_at = self.ticked_at + _TICK_SECONDS
        return min(tick_at, self.start_at) if self.phase is Phase.WAITING else tick_at


def _has_slept(state: State, now: float) -> bool:
    return now - state.event_at > _ASLEEP_SECONDS


def _tick_is_due(state: State, now: float) -> bool:
    return now >= state.ticked_at + _TICK_SECONDS


def _may_start(state: State, now: float) -> bool:
    return now >= state.start_at


def _has_work(state: State, _: float) -> bool:
    retrying = state.automatic and state.backoff.failures > 0
    return state.requested > state.finished or retrying or state.behind


def _needs_socket(state: State, now: float) -> bool:
    useful = state.wants_socket and state.last.in_sync and state.watched != tuple(state.last.read)
    return state.offers_socket and bool(useful) and now >= state.socket_backoff.until


class _Step:
    """The effects that `TRANSITIONS` names. They change a copy of the state, and list actions."""

    def __init__(self, state: State, event: Any, now: float) -> None:
        self.state, self.event, self.now = copy(state), event, now
        self.actions: list[Action] = []

    def request(self, request: Request | None = None) -> None:
        state, request = self.state, request or self.event
        state.requested += 1
        state.in_burst = self.now - state.requested_at < _PAUSE_SECONDS
        state.requested_at = self.now
        state.urgent |= request.urgent
        state.full |= request.full
        state.wants_socket |= request.stay_live

    def tick(self) -> None:
        state = self.state
        state.ticked_at = self.now
        if not state.automatic:
            return
        state.wants_socket = True  # a store that has been open this long is likely to stay open
        self.actions.append(Action.REFRESH)
        poll_at = state.finished_at + (_POLL_SECONDS_LIVE if state.live else _POLL_SECONDS)
        if self.now > (state.space_backoff.until if state.space_backoff.failures else poll_at):
            self.request(Request(full=True))
        elif not state.space_backoff.failures:
            self.actions.append(Action.CHECK_BACKLOG)

    def start(self) -> None:
        state = self.state
        current = state.is_current(self.now) and not (state.full or state.urgent)
        state.session = Session(state.requested, current, state.full, state.announced)
        state.calling_for, state.full, state.urgent = state.requested, False, False
        self.actions.append(Action.SYNC)

    def call(self) -> None:
        self.state.calling_for, self.state.calling_since = self.state.requested, self.now

    def end_call(self) -> None:
        state = self.state
        state.call_seconds, state.calling_since = self.now - (state.calling_since or self.now), None

    def pull(self) -> None:
        self.state.pulled = self.state.calling_for

    def finish(self) -> None:
        state, result = self.state, self.event
        state.last, state.finished, state.finished_at = result, state.session.request, self.now
        state.pulled = max(state.pulled, state.finished)
        failure = self.now, state.jitter, result.retry_after
        failed = result.failed or result.retry_after
        state.backoff = state.backoff.after_failure(*failure) if failed else Backoff()
        refusals = state.space_backoff
        state.space_backoff = refusals.after_failure(*failure) if result.refused else Backoff()
        # Drop the notices that this session was started for. Otherwise a relay that announces
        # more than it serves would have sessions run for ever.
        before = state.session.announced
        state.announced = {
            space: result.read.get(space, (0, 0)) if before.get(space) == lengths else lengths
            for space, lengths in state.announced.items()
        }

    def open_socket(self) -> None:
        self.state.watched, self.state.announced = tuple(self.state.last.read), {}
        self.actions.append(Action.OPEN_SOCKET)

    def take_notice(self) -> None:
        state, space, lengths = self.state, self.event.space, self.event.lengths
        if space not in state.watched:
            return
        # Shorter logs mean a restored relay, and empty ones that this device has been removed.
        differs = space not in state.announced and lengths != state.last.read.get(space)
        if differs or not lengths[0]:
            self.request(Request())
        state.announced, state.socket_backoff = {**state.announced, space: lengths}, Backoff()

    def close_socket(self) -> None:
        if self.state.announced:
            self.request(Request())  # notices may have been missed
        self.state.watched, self.state.announced = (), {}
        self.actions.append(Action.CLOSE_SOCKET)

    def lose_socket(self) -> None:
        state = self.state
        state.socket_backoff = state.socket_backoff.after_failure(self.now, state.jitter)
        self.close_socket()

    def wake(self) -> None:
        """Connections die while a computer sleeps, and nothing on them says so."""
        self.close_socket()
        self.actions.append(Action.DISCONNECT)


Event = Signal | Request | Finished | Notice
_Row = tuple[Phase, object, Callable[[State, float], bool] | None, Phase | None, Any]

IDLE, WAITING, SYNCING, STOPPED = Phase
RESTING, ACTIVE, ANY = IDLE | WAITING, ~STOPPED, None

# Each row that matches takes effect, from the top down. A phase of None stays as it is.
# fmt: off
TRANSITIONS: tuple[_Row, ...] = (
    # In phase on event            if             go to    and do
    (ACTIVE,   ANY,                _has_slept,    None,    _Step.wake),
    (ACTIVE,   Request,            None,          None,    _Step.request),
    (ACTIVE,   Notice,             None,          None,    _Step.take_notice),
    (ACTIVE,   Signal.SOCKET_LOST, None,          None,    _Step.lose_socket),
    (SYNCING,  Signal.CALLING,     None,          None,    _Step.call),
    (SYNCING,  Signal.ANSWERED,    None,          None,    _Step.end_call),
    (SYNCING,  Signal.PULLED,      None,          None,    _Step.pull),
    (SYNCING,  Finished,           None,          IDLE,    _Step.finish),
    (RESTING,  Signal.TIMER,       _tick_is_due,  None,    _Step.tick),
    (RESTING,  ANY,                _needs_socket, None,    _Step.open_socket),
    (IDLE,     ANY,                _has_work,     WAITING, None),
    (WAITING,  Signal.TIMER,       _may_start,    SYNCING, _Step.start),
    (ACTIVE,   Signal.STOP,        None,          STOPPED, _Step.close_socket),
)
# fmt: on


def step(state: State, event: Event, now: float) -> tuple[State, list[Action]]:
    change, kind = _Step(state, event, now), event if isinstance(event, Signal) else type(event)
    state = change.state
    for phases, on, condition, phase, effect in TRANSITIONS:
        if on in (kind, ANY) and state.phase in phases and (not condition or condition(state, now)):
            state.phase = phase or state.phase
            if effect:
                effect(change)
    state.event_at = now
    return state, change.actions
