"""Talks to the background process, and starts it.

A hook's whole run is this module, so it imports only what the interpreter has loaded already:
`socket`, `json`, `pathlib` and `typing` would each cost as much as the request itself.

The process writes its address and two random words to a file that only its owner can read. The
client says the first word and the process answers with the second, so neither talks to a
stranger. Then one request and one reply follow, each a marshalled dict.
"""

from __future__ import annotations

import _socket
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Home = str | os.PathLike[str]
    Message = dict[str, Any]

ADDRESS_FILE = "daemon.address"
WORD_BYTES = 32
MARSHAL_VERSION = 4
_GREETING_SECONDS_MAX = 0.5
_STOP_SECONDS_MAX = 30


def is_enabled() -> bool:
    """Not in a job, which must see its own writes delivered and leave no process behind."""
    return os.environ.get("HMSYNC_DAEMON") != "0" and not os.environ.get("HMSYNC_ACCESS_KEY")


def wake(home: Home) -> bool:
    """Has new writes pushed and embedded. True if a running process took the job.

    If none is running, one is started, and not waited for.
    """
    if not is_enabled():
        return False
    try:
        reply = ask(home, {"do": "wake"}, _GREETING_SECONDS_MAX)
    except OSError:
        return False
    if reply is None:
        start(home)
    return bool(reply)


def describe(home: Home) -> Message | None:
    """The running process's `pid`, `seconds` since it started, and `requests` served."""
    try:
        return ask(home, {"do": "describe"}, _GREETING_SECONDS_MAX) or None
    except OSError:
        return None


def stop(home: Home) -> bool:
    """Ends the process and waits until it has closed the store. False if none was running."""
    try:
        return bool(ask(home, {"do": "stop"}, _STOP_SECONDS_MAX))
    except OSError as error:
        from hmsync.agents.errors import BackgroundFailed

        raise BackgroundFailed(
            "The background process did not stop.", "End the `hmsync daemon run` process yourself."
        ) from error


def start(home: Home) -> None:
    import subprocess

    home = os.path.abspath(home)
    # glibc would give each request's thread an arena of its own, and keep it.
    environment = {"MALLOC_ARENA_MAX": "2", **os.environ}
    if embedder := _embedder():
        environment["HMSYNC_EMBEDDER"] = embedder
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        [sys.executable, "-P", "-m", "hmsync", "--home", home, "daemon", "run"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        env=environment,
        start_new_session=True,
        creationflags=flags,
    )


def ask(home: Home, request: Message, seconds: float) -> Message | None:
    """The reply; `{}` if the process declines; None if there is no process for this caller.

    Raises `OSError` if the request was handed over and no reply came.
    """
    connection = _connect(home)
    if connection is None:
        return None
    try:
        connection.settimeout(seconds)
        connection.sendall(marshal.dumps(request | identity(home), MARSHAL_VERSION))
        connection.shutdown(_socket.SHUT_WR)
        reply: Message | None = marshal.loads(receive_all(connection))
    except EOFError as error:
        raise ConnectionError("The background process ended without a reply.") from error
    finally:
        connection.close()
    return reply


def identity(home: Home) -> Message:
    """What caller and process must share, for a reply to be what the caller would find itself."""
    return {
        "home": os.path.realpath(home),
        "environment": [os.environ.get(name, "") for name in ("HMSYNC_PASSPHRASE", "TZ")],
        "program": (os.path.realpath(__file__), os.stat(__file__).st_mtime_ns, _embedder()),
    }


def receive_all(connection: _socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def _connect(home: Home) -> _socket.socket | None:
    try:
        with open(os.path.join(home, ADDRESS_FILE), "rb") as file:
            call, answer, address = file.read().split(b"\n", 2)
    except (OSError, ValueError):
        return None
    if sys.platform == "win32" and not address.isdigit():
        return None  # The home was copied from a system that has Unix sockets.
    connection = _socket.socket(_socket.AF_INET if address.isdigit() else _socket.AF_UNIX)
    try:
        connection.settimeout(_GREETING_SECONDS_MAX)
        connection.connect(("127.0.0.1", int(address)) if address.isdigit() else address)
        connection.sendall(call)
        if connection.recv(WORD_BYTES) == answer:
            return connection
    except OSError:
        pass  # The file is left over from a process that was killed, or the process hangs.
    connection.close()
    return None


def _embedder() -> str:
    name = os.environ.get("HMSYNC_EMBEDDER", "")
    return os.path.abspath(name) if os.path.isdir(name) else name
