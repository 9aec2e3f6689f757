"""The real hmsync 0.1.0, taken from git's history and run on this environment's packages."""

import io
import json
import os
import subprocess
import sys
import zipfile
from contextlib import ExitStack, closing
from unittest import mock

from tests.support.commands import Outcome
from tests.support.paths import CHECKOUT
from tests.support.relay import ProcessRelay
from tests.support.sync import MANUAL

COMMIT = "05aae5d21c5343f50e67d09ddbc180bedb9ab702"
_FOLDERS = ("client", "server", "shared")
_SERVE = """
import json, sys, hmsync, hmsync.transfer
assert not hasattr(hmsync.Store, "proposals"), "this is not 0.1.0"
with hmsync.Store(sys.argv[1]) as store:
    for line in sys.stdin:
        try:
            answer = {"value": eval(line)}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer, default=repr), flush=True)
"""


def unpack(folder):
    """Raises OSError or CalledProcessError where git, or that part of the history, is missing."""
    command = ["git", "-C", CHECKOUT, "archive", "--format=zip", COMMIT, *_FOLDERS]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)


class OldVersion:
    """Starts its processes, which `close` ends."""

    def __init__(self, source):
        folders = [*(source / name for name in _FOLDERS), CHECKOUT]
        self._path = {"PYTHONPATH": os.pathsep.join(map(str, folders))}
        self._started = ExitStack()
        self.close = self._started.close

    def command(self, *arguments, input="", home=None):
        return self.run("hmsync", *(["--home", home] if home else []), *arguments, input=input)

    def device(self, home):
        with mock.patch.dict(os.environ, self._path):
            return self._started.enter_context(closing(OldDevice(home)))

    def relay(self, data, **options):
        with mock.patch.dict(os.environ, self._path):
            return self._started.enter_context(ProcessRelay(data, **options))

    def run(self, module, *arguments, input=""):
        line, environment = [sys.executable, "-m", module, *arguments], os.environ | self._path
        done = subprocess.run(line, input=input.encode(), capture_output=True, env=environment)
        return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


class OldFailure(Exception):
    """The name and message of an exception in an old device."""


class OldDevice:
    """Calling it evaluates an expression about `store` and `hmsync`, in its own process."""

    def __init__(self, home):
        self.home = home
        home.mkdir(exist_ok=True)
        (home / "settings.toml").write_text(MANUAL)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self._process = subprocess.Popen([sys.executable, "-c", _SERVE, home], **pipes)

    def __call__(self, expression):
        print(expression, file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        if "error" in answer:
            raise OldFailure(answer["error"])
        return answer["value"]

    def sync(self):
        assert self("store.sync().ok")

    def texts(self):
        return self("sorted(memory.text for memory in store.list())")

    def close(self):
        if self._process.poll() is None:
            self._process.communicate()
