"""The state machine by itself: events in, actions out."""

import copy
import re
from pathlib import Path

import pytest

import hmsync
from hmsync.sync.scheduling import machine
from hmsync.sync.scheduling.machine import Action, Backoff, Finished, Notice, Request, Signal, State

SPACE = b"space"
IN_SYNC = Finished({SPACE: (3, 5)}, frozenset({1}))


class Run:
    def __init__(self, automatic=True):
        self.state, self.now = State(automatic, False, 1, 0, 0), 0

    def send(self, *events, after=0):
        self.now, actions = self.now + after, []
        for event in events:
            given, before = self.state, copy.deepcopy(self.state)
            self.state, more = machine.step(given, event, self.now)
            assert given == before
            actions += more
        return actions

    def until_a_session(self):
        while Action.SYNC not in self.send(Signal.TIMER, after=max(self.state.alarm - self.now, 0)):
            assert self.now < 10_000
        return self.now


@pytest.fixture
def live():
    run = Run()
    assert run.send(Request(stay_live=True), Signal.TIMER, IN_SYNC) == [
        Action.SYNC,
        Action.OPEN_SOCKET,
    ]
    run.send(Notice(SPACE, (3, 5)))
    assert run.state.is_current(run.now)
    return run


def test_backoff_doubles_to_a_minute_after_any_retry_after():
    backoff, waits = Backoff(), []
    for _ in range(12):
        backoff = backoff.after_failure(now=0, jitter=1)
        waits.append(backoff.until)
    assert (waits[:3], waits[-1]) == ([0.1, 0.2, 0.4], 60)
    assert Backoff().after_failure(10, 1, retry_after=30) == Backoff(1, 10, 40.1, 40)


@pytest.mark.parametrize(("retry_after", "start"), [(0, 0), (30, 30)])
def test_an_urgent_request_skips_the_backoff_but_not_a_retry_after(retry_after, start):
    run = Run()
    run.send(Request(), Signal.TIMER, Finished({}, failed=True, retry_after=retry_after))
    run.send(Request(urgent=True))
    assert run.until_a_session() == start


def test_a_burst_of_writes_waits_for_a_pause_but_only_so_long(live):
    while Action.SYNC not in live.send(Request(), Signal.TIMER, after=0.01):
        assert live.now < 1
    assert live.now == pytest.approx(0.25, abs=0.011)
    assert live.state.session.current


def test_a_reply_answers_only_the_requests_that_came_before_its_call():
    run = Run()
    run.send(Request(), Signal.TIMER, Request(), Signal.CALLING, Request())
    run.send(Signal.ANSWERED, Signal.PULLED, IN_SYNC)
    assert (run.state.pulled, run.state.finished, run.state.phase) == (2, 1, machine.WAITING)


def test_a_relay_that_announces_more_than_it_serves_gets_one_session(live):
    assert live.send(Notice(SPACE, (3, 99)), Signal.TIMER, IN_SYNC) == [Action.SYNC]
    assert live.until_a_session() > 600


def test_a_lost_socket_brings_a_session_and_a_new_socket(live):
    assert live.send(Signal.SOCKET_LOST, after=1) == [Action.CLOSE_SOCKET]
    assert live.send(Signal.TIMER) == [Action.SYNC] and not live.state.session.current
    assert live.send(IN_SYNC, after=0.2) == [Action.OPEN_SOCKET]


def test_connections_from_before_a_sleep_are_not_trusted(live):
    assert not live.state.is_current(live.now + 3600)
    actions = live.send(Signal.TIMER, after=3600)
    assert {Action.CLOSE_SOCKET, Action.DISCONNECT, Action.SYNC} <= set(actions)


def test_without_automatic_sync_nothing_happens_unasked():
    run = Run(automatic=False)
    run.send(Request(), Signal.TIMER, Finished({}, failed=True))
    assert not any(run.send(Signal.TIMER, after=2) for _ in range(400))


def test_only_the_tables_package_has_sql_for_the_sync_tables():
    root = Path(hmsync.__file__).parent
    sql = re.compile(r"(FROM|INTO|UPDATE|JOIN) sync_")
    folders = {path.parent for path in root.rglob("*.py") if sql.search(path.read_text())}
    assert folders == {root / "sync" / "tables"}
