"""The background process, which commands and hooks otherwise start by themselves."""

import time

from hmsync.agents.background import client
from hmsync.agents.errors import BackgroundFailed
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session

_START_SECONDS_MAX = 30

daemon = group("daemon", "Manage the process that keeps the model and sync warm.")


@command(daemon)
def status(session: Session) -> None:
    """Say whether it is running."""
    found = client.describe(session.home)
    line = "Running as process {pid} for {seconds:,} s; it has answered {requests:,} requests."
    session.emit(
        {"running": bool(found), **(found or {})}, line.format(**found) if found else "Not running."
    )


@command(daemon)
def start(session: Session) -> None:
    """Start it, and wait until it answers."""
    if not client.is_enabled():
        raise BackgroundFailed("HMSYNC_DAEMON=0 forbids the background process.", "Unset it.")
    home = session.store.home  # A locked or damaged store is reported here, rather than in a log.
    client.wake(home)
    deadline = time.monotonic() + _START_SECONDS_MAX
    while not (found := client.describe(home)):
        if time.monotonic() > deadline:
            raise BackgroundFailed("It did not start.", "See why with `hmsync daemon run`.")
        time.sleep(0.05)
    session.emit({"running": True, **found}, f"Running as process {found['pid']}.")


@command(daemon)
def stop(session: Session) -> None:
    """End it. The next command or hook starts another."""
    stopped = client.stop(session.home)
    session.emit({"stopped": stopped}, "Stopped." if stopped else "Not running.")


@command(daemon)
def run(session: Session) -> None:
    """Run it in the foreground, until it is idle or stopped."""
    from hmsync.agents.background.process import serve
    from hmsync.cli import main

    serve(session.home, main.run)
    session.emit({"stopped": True}, "Stopped.")
