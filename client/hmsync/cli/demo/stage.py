"""The demo's relay and devices, all inside one temporary folder."""

import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

from hmsync.api.services import home_key
from hmsync.model.errors import HmsyncError
from hmsync.store import Store


class DemoFailed(HmsyncError):
    """A step of `hmsync demo` did not do what it should."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem, "Check that programs may listen on 127.0.0.1, and run it again.")
        self.args = (problem,)


class LoopbackRelay:
    """The real `hmsync-relay`, in a process of its own."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.token = secrets.token_hex(16)
        self.url = ""
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """On a free port the first time, and on the same one after that."""
        port = self.url.rpartition(":")[2] or "0"
        flags = ["--json", "--data", str(self.data), "--port", port]
        # None of a real relay's settings, such as its database, may reach this one.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HMSYNC_RELAY_")}
        log = self.data.with_suffix(".log")
        with log.open("ab") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hmsync_relay", "serve", *flags],
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment | {"HMSYNC_RELAY_TOKEN": self.token},
            )
        assert self._process.stdout is not None
        if not (started := self._process.stdout.readline()):
            raise DemoFailed(
                f"The relay did not start: {log.read_text('utf-8', 'replace').strip()}"
            )
        self.url = json.loads(started)["url"]

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.communicate()
            self._process = None

    def files(self) -> dict[str, bytes]:
        paths = [*sorted(self.data.iterdir()), self.data.with_suffix(".log")]
        return {path.name: path.read_bytes() for path in paths}


def throwaway_device(home: Path) -> Store:
    """Its key is in a file, so that nothing is left in the user's keyring."""
    home.mkdir()
    home_key.create_in_file(home)
    return Store(home)
