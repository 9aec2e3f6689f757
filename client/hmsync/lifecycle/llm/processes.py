"""Runs a program as a model: in an empty folder, with our hooks silenced, until a deadline."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from hmsync.lifecycle.errors import ModelFailed
from hmsync.lifecycle.llm.replies import CHECK_SETTINGS

# Set for the program, so that an agent run as the model does not record the prompt as a session.
NESTED_VARIABLE = "HMSYNC_INSIDE_LLM"
_WITHHELD = (
    # These open the user's memories, which a model's program has no need to do.
    *("HMSYNC_PASSPHRASE", "HMSYNC_ACCESS_KEY", "HMSYNC_RELAY_TOKEN"),
    # These would tie it to the session or the editor whose hook started us.
    *("CLAUDECODE", "CLAUDE_CODE_SSE_PORT", "CLAUDE_PROJECT_DIR", "GEMINI_CLI_IDE_WORKSPACE_PATH"),
)
_OUTPUT_BYTES_MAX = 16_000_000  # Codex's list of models alone is about one megabyte
_POLL_SECONDS = 0.05


class Interrupted(ModelFailed):
    """The caller is shutting down, which is no fault of the model's."""


class Limit(NamedTuple):
    """What ends a call: the time allowed, or the caller's wish to stop."""

    seconds: float
    stop: threading.Event | None = None


class Finished(NamedTuple):
    status: int
    output: str
    errors: str


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder that is removed afterwards."""
    try:
        with tempfile.TemporaryDirectory(prefix="hmsync-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise ModelFailed(
            f"The model's temporary files could not be written ({error.strerror}).",
            "Check TMPDIR, and the room on its disk.",
        ) from error


def run(
    command: Sequence[str],
    prompt: str,
    limit: Limit,
    folder: Path,
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """Gives `prompt` on standard input. No process of the program's group outlives the call."""
    name, *arguments = command
    if os.environ.get(NESTED_VARIABLE):
        raise ModelFailed(
            f"{name} was not started, since this process is itself inside a model's call.",
            f"If it is not, unset {NESTED_VARIABLE}.",
        )
    if (program := shutil.which(name)) is None:
        raise ModelFailed(f"The command {name} was not found.", f"Put it on PATH. {CHECK_SETTINGS}")
    inherited = {key: value for key, value in os.environ.items() if key not in _WITHHELD}
    # Files with no name, in place of pipes: a grandchild that holds one open blocks nothing.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        given.write(prompt.encode(errors="replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(
                [os.path.abspath(program), *arguments],  # noqa: PTH100 - keeps a venv's link
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=folder,
                env={**inherited, **(variables or {}), "PWD": str(folder), NESTED_VARIABLE: "1"},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except (OSError, ValueError) as error:
            raise ModelFailed(f"{name} could not be used ({error}).", CHECK_SETTINGS) from error
        try:
            return Finished(_wait(process, name, limit, output), _text(output), _text(errors))
        finally:
            _end_group(process)


def _wait(process: subprocess.Popen[bytes], name: str, limit: Limit, output: IO[bytes]) -> int:
    deadline = time.monotonic() + limit.seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        if os.fstat(output.fileno()).st_size > _OUTPUT_BYTES_MAX:
            raise ModelFailed(f"{name} wrote far more than an answer.", CHECK_SETTINGS)
        if process.returncode is not None:
            return process.returncode
        if limit.stop and limit.stop.is_set():
            raise Interrupted(f"{name} was stopped before it answered.", "Try again.")
        if time.monotonic() > deadline:
            raise ModelFailed(
                f"{name} did not answer within {limit.seconds:g} s.",
                "Try again, or allow it longer under [llm] in settings.toml.",
            )


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):  # the group has already gone
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_OUTPUT_BYTES_MAX).decode(errors="replace")
