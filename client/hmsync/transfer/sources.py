"""The files under a path: through folders, zips and compressed files, and only ever read."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import zstandard

from hmsync.transfer import limits, unpacking
from hmsync.transfer.records import Problem, Skipped
from hmsync.transfer.unpacking import Allowance, Decompress, Refused, blocks, metered, spooled

HEAD_BYTES = 64 * 1024
# Everything that reading a damaged, encrypted or vanished file raises.
READ_ERRORS = (
    OSError,
    EOFError,
    UnicodeDecodeError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)

_PASSED_OVER = frozenset(
    {".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", "__MACOSX"}
    | {".trash", ".obsidian", "tool-results"}
)
_TOOL_FILES = Skipped("folder of tool files, such as .git or node_modules")

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Source:
    """One file. `open` may be called many times."""

    name: str
    size: int
    open: Opener
    modified: datetime | None = None
    path: Path | None = None
    # Whether the user named this very file, rather than something that holds it.
    chosen: bool = False
    # SQLite keeps the newest writes of a database in a second file.
    write_ahead_log: Opener | None = None

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)


Found = Source | tuple[str, Skipped | Problem]


def find_sources(path: Path) -> Iterator[Found]:
    """Each file under `path`, or the name of one with the reason why it is not read."""
    if path.is_dir():
        yield from _in_folder(path, 1)
    elif path.is_file():
        yield from _unpack(replace(_on_disk(path), chosen=True), Allowance(path.stat().st_size))
    else:
        with path.open("rb") as pipe:
            yield from find_in_stream(pipe, str(path))


def find_in_stream(stream: IO[bytes], name: str) -> Iterator[Found]:
    """As `find_sources`, for bytes that can be read only once."""
    with spooled(blocks(stream)) as copy:
        size = copy.stat().st_size
        yield from _unpack(Source(name, size, _opener(copy), chosen=True), Allowance(size))


def describe(error: Exception) -> str:
    """Why reading failed, for one of `READ_ERRORS`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return f"The archive is damaged or cut short ({error}). Download or copy it again."


def _opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def _on_disk(path: Path) -> Source:
    status = path.stat()
    log = Path(f"{path.resolve()}-wal")
    return Source(
        str(path),
        status.st_size,
        _opener(path),
        datetime.fromtimestamp(status.st_mtime, UTC),
        path,
        write_ahead_log=_opener(log) if log.is_file() else None,
    )


def _in_folder(folder: Path, depth: int) -> Iterator[Found]:
    if depth > limits.FOLDER_DEPTH_MAX:
        cause = f"Folders nest past the limit of {limits.FOLDER_DEPTH_MAX}. Import this one itself."
        yield str(folder), Problem(cause)
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        yield str(folder), Problem(describe(error))
        return
    for path in paths:
        try:
            yield from _in_folder_entry(path, depth)
        except OSError as error:
            yield str(path), Problem(describe(error))


def _in_folder_entry(path: Path, depth: int) -> Iterator[Found]:
    if path.is_file():
        source = _on_disk(path)
        yield from _unpack(source, Allowance(source.size))
    elif path.name in _PASSED_OVER:
        yield str(path), _TOOL_FILES
    elif path.is_dir() and not path.is_symlink():
        yield from _in_folder(path, depth + 1)
    else:
        yield str(path), Skipped("link to a folder, broken link or special file")


def _unpack(source: Source, allowance: Allowance, depth: int = 0) -> Iterator[Found]:
    try:
        magic = source.head()[:4]
        unpack = next((how for mark, how in _ARCHIVES if magic.startswith(mark)), None)
        if unpack is None:
            yield source
        elif depth == limits.ARCHIVE_DEPTH_MAX:
            raise Refused(f"Archives nest past the limit of {depth}. Unpack the outer ones.")
        else:
            for inner in unpack(source, allowance):
                if isinstance(inner, Source):
                    yield from _unpack(inner, allowance, depth + 1)
                else:
                    yield inner
    except Refused as refusal:
        if depth:
            raise
        yield source.name, Problem(refusal.cause)
    except READ_ERRORS as error:
        yield source.name, Problem(describe(error))
    except (NotImplementedError, RuntimeError):
        cause = "The zip has a password, or a rare kind of compression. Unpack it first."
        yield source.name, Problem(cause)


def _in_zip(source: Source, allowance: Allowance) -> Iterator[Found]:
    with _seekable(source) as path, zipfile.ZipFile(path) as archive:
        members = {info.filename: info for info in archive.infolist() if not info.is_dir()}
        if "[Content_Types].xml" in members:
            advice = "This is an Office document. Save it as CSV or as text, in UTF-8."
            yield source.name, Problem(advice) if source.chosen else Skipped("Office document")
            return
        # zipfile never returns more than a member declares, so the declared sizes bind.
        for info in members.values():
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError  # zipfile unpacks the others with no bound on memory.
            Allowance(info.compress_size).take(info.file_size)
        allowance.take(sum(info.file_size for info in members.values()), len(members))
        for member, info in sorted(members.items()):
            name, log = f"{source.name}/{member}", members.get(f"{member}-wal")
            if _PASSED_OVER.intersection(PurePosixPath(member).parts):
                yield name, _TOOL_FILES
                continue
            open_log = partial(archive.open, log) if log else None
            opener = partial(archive.open, info)
            yield Source(name, info.file_size, opener, _zip_time(info), write_ahead_log=open_log)


def _zip_time(info: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*info.date_time, tzinfo=UTC)
    except ValueError:
        return None


def _in_compressed(decompress: Decompress, source: Source, allowance: Allowance) -> Iterator[Found]:
    """Such a file does not declare its size, so it is unpacked once, to disk, and measured."""
    with source.open() as packed, spooled(metered(packed, decompress, allowance)) as copy:
        size = copy.stat().st_size
        yield Source(source.name, size, _opener(copy), source.modified, chosen=source.chosen)


_ARCHIVES: list[tuple[bytes, Callable[[Source, Allowance], Iterator[Found]]]] = [
    (b"PK\x03\x04", _in_zip),
    (b"PK\x05\x06", _in_zip),
    (b"\x1f\x8b", partial(_in_compressed, unpacking.from_gzip)),
    (b"\x28\xb5\x2f\xfd", partial(_in_compressed, unpacking.from_zstd)),
]


@contextmanager
def _seekable(source: Source) -> Iterator[Path]:
    if source.path:
        yield source.path
    else:
        with source.open() as stream, spooled(blocks(stream)) as copy:
            yield copy
