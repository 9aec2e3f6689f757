"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hmsync.transfer.errors import NotWritten


def output_path(path: str | os.PathLike[str], home: Path) -> Path:
    """`path`, unless writing there would destroy a folder or this device's own files."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise NotWritten(f"{target} is a folder.", "Name a file to write.")
    if target.resolve().parent == home.resolve():
        raise NotWritten(f"{target} is among this device's own files.", "Choose another folder.")
    return target


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, which takes the place of `path` once it is on disk."""
    with explaining_write_errors(path):
        if path.exists() and not path.is_file():
            with path.open("wb") as pipe:
                yield pipe
            return
        target = path.resolve()
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".hmsync-")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)


@contextmanager
def explaining_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NotWritten(
            f"Cannot write {path}: {error.strerror or error}.",
            "Check that its folder exists and is writable, and that the disk has room.",
        ) from error


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """On the home's own disk, where there is room for a copy and from which it can be renamed."""
    with (
        explaining_write_errors(home),
        tempfile.TemporaryDirectory(prefix=".copy-", dir=home) as name,
    ):
        yield Path(name)
