"""The process's end of the socket. `client` describes the exchange."""

import marshal
import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hmsync.agents.background.client import ADDRESS_FILE, MARSHAL_VERSION, WORD_BYTES, receive_all
from hmsync.api.services.places import write_private

_CALLER_SECONDS_MAX = 5
_SOCKET_FOLDER_BYTES_MAX = 70  # The whole path must fit in 104 bytes on macOS.


@dataclass(frozen=True)
class Listener:
    server: socket.socket
    call: bytes
    answer: bytes
    files: tuple[Path, ...]

    @property
    def can_be_found(self) -> bool:
        """Not once the home is deleted, or the temporary folder is cleared."""
        return all(path.exists() for path in self.files)

    def accept(self, seconds: float) -> socket.socket | None:
        self.server.settimeout(seconds)
        try:
            return self.server.accept()[0]
        except TimeoutError:
            return None

    def read_request(self, caller: socket.socket) -> dict[str, Any] | None:
        """None for a stranger, or a caller that has stopped waiting."""
        caller.settimeout(_CALLER_SECONDS_MAX)
        try:
            if not secrets.compare_digest(caller.recv(WORD_BYTES), self.call):
                return None
            caller.sendall(self.answer)
            return dict(marshal.loads(receive_all(caller)))
        except (OSError, EOFError):
            return None


def send_reply(caller: socket.socket, reply: dict[str, Any] | None) -> bool:
    """False if the caller has stopped waiting."""
    try:
        caller.sendall(marshal.dumps(reply, MARSHAL_VERSION))
    except OSError:
        return False
    return True


@contextmanager
def listening(home: Path, *, over_tcp: bool = sys.platform == "win32") -> Iterator[Listener]:
    """Python has no Unix sockets on Windows, so there the two words alone guard a loopback port."""
    files = [home / ADDRESS_FILE]
    with ExitStack() as stack:
        if over_tcp:
            server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            address = str(server.getsockname()[1])
        else:
            folder = tempfile.TemporaryDirectory(prefix="hmsync-", dir=_runtime_folder())
            address = f"{stack.enter_context(folder)}/socket"
            server = stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
            Path(address).chmod(0o600)
            files.append(Path(address))
        call, answer = (secrets.token_hex(WORD_BYTES // 2).encode() for _ in range(2))
        write_private(home / ADDRESS_FILE, b"\n".join([call, answer, os.fsencode(address)]))
        stack.callback((home / ADDRESS_FILE).unlink, missing_ok=True)
        yield Listener(server, call, answer, tuple(files))


def _runtime_folder() -> str:
    """Not the home: its path may be too long for a socket, and a socket cannot be copied."""
    for folder in (os.environ.get("XDG_RUNTIME_DIR", ""), tempfile.gettempdir()):
        if len(os.fsencode(folder)) <= _SOCKET_FOLDER_BYTES_MAX and os.access(folder, os.W_OK):
            return folder
    return "/tmp"
