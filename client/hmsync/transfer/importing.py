"""An import: find the files, read each in its format, and store what it holds in batches."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple, TypedDict, Unpack

import apsw

from hmsync.api.inside import Inside
from hmsync.model import checks
from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.model.projects import project_of_folder
from hmsync.storage.core import Core
from hmsync.storage.repositories import PROJECT_FILE, project_at, root_of
from hmsync.storage.spaces import Space
from hmsync.store import Store
from hmsync.transfer import sources
from hmsync.transfer.cleaning import Cleaner, in_parts
from hmsync.transfer.destination import Destination, Rehearsal
from hmsync.transfer.errors import ImportFailed, Unreadable
from hmsync.transfer.export_writer import ExportWriter
from hmsync.transfer.formats import Foreign, recognise
from hmsync.transfer.record_writer import RecordWriter
from hmsync.transfer.records import DateOrder, Exported, Item, Problem, Reading, Record, Skipped
from hmsync.transfer.reports import ImportReport
from hmsync.transfer.sources import Found, Source
from hmsync.transfer.tally import Tally

# A batch is one transaction: what an interruption can lose, and how long other writers wait.
_BATCH_ITEMS_MAX = 1_000
_BATCH_CHARS_MAX = 4 * 2**20


class ImportOptions(TypedDict, total=False):
    space: str | None
    project: str | None
    dates: DateOrder | None
    dry_run: bool
    include_purged: bool
    progress: Callable[[ImportReport], None] | None


def import_path(
    store: Store, path: str | os.PathLike[str], **options: Unpack[ImportOptions]
) -> ImportReport:
    """Import a file, a folder or an archive. Importing it again adds nothing.

    What cannot be read is in the report's `problems`, and the rest is imported. `space` and
    `project` override the source's. `dates` ("dmy" or "mdy") settles dates like 01/02/2026.
    `progress` is called with the report so far after each batch is on disk.
    """
    location = Path(path).expanduser()
    if not os.fspath(path) or not os.path.exists(location):  # noqa: PTH110 (it takes any name)
        raise ImportFailed(f"There is no file or folder {os.fspath(path)!r}.", "Check the path.")
    return _import(store, sources.find_sources(location), options)


def import_stream(
    store: Store, stream: IO[bytes], name: str = "input", **options: Unpack[ImportOptions]
) -> ImportReport:
    """As `import_path`, for the bytes of one file. Problems are reported under `name`."""
    return _import(store, sources.find_in_stream(stream, name), options)


def _import(store: Store, found: Iterable[Found], options: ImportOptions) -> ImportReport:
    _check(options)
    inside = Inside(store)
    device, scope = inside.pulled(), inside.scope
    with ExitStack() as stack:
        destination = Destination(
            device.core,
            scope,
            _writable_space(device.core, options.get("space")),
            options.get("project"),
            options.get("include_purged", False),
            stack.enter_context(closing(Rehearsal())) if options.get("dry_run") else None,
        )
        reading = Reading(
            options.get("dates"), lru_cache(256)(_project_of), lru_cache(256)(_repository_of)
        )
        stack.enter_context(device.recall.embedding_held())
        run = _Run(destination, reading, options.get("progress"))
        try:
            return run.over(found)
        except OSError as error:
            raise ImportFailed(
                f"Cannot read {error.filename or 'the input'}: {sources.describe(error)}",
                "Check it, then import it again.",
            ) from error


def _check(options: ImportOptions) -> None:
    if unknown := options.keys() - ImportOptions.__optional_keys__:
        raise InvalidInput(f"Import has no option `{min(unknown)}`.", "Leave it out.")
    if options.get("dates") not in (None, "dmy", "mdy"):
        raise InvalidInput("`dates` is neither dmy nor mdy.", "Give one of them.")
    checks.check_label("project", options.get("project"))


def _writable_space(core: Core, name: str | None) -> Space | None:
    space = None if name is None else core.spaces.named(name)
    if space and space.read_only:
        raise NotAllowed(f"This device cannot write in {name!r}.", space.read_only)
    return space


class _Read(NamedTuple):
    file: str
    format_name: str
    item: Record | Exported
    redacted: bool = False


class _Run:
    def __init__(
        self,
        destination: Destination,
        reading: Reading,
        progress: Callable[[ImportReport], None] | None,
    ) -> None:
        self._to = destination
        self._reading = reading
        self._progress = progress
        self._records = RecordWriter(destination)
        self._exports = ExportWriter(destination)
        self._tally = Tally(dry_run=destination.rehearsal is not None)

    def over(self, found: Iterable[Found]) -> ImportReport:
        core = self._to.core
        batches = (list(self._cleaned(batch)) for batch in _batches(self._items(found)))
        batch = next(batches, None)
        with ThreadPoolExecutor(1, "hmsync-import") as reader:
            while batch is not None:
                with core.db.read() if self._to.rehearsal else core.ledger.batch() as connection:
                    for read in batch:
                        self._store(connection, read)
                    # Committing lets go of the interpreter, so the next batch is read meanwhile.
                    coming = reader.submit(lambda: next(batches, None))
                batch = coming.result()
                if self._progress:
                    self._progress(self._tally.report)
        return self._tally.report

    def _items(self, found: Iterable[Found]) -> Iterator[_Read]:
        for entry in found:
            if not isinstance(entry, Source):
                self._tally.count(*entry)
                continue
            for format_name, item in self._read(entry):
                if isinstance(item, Skipped | Problem):
                    self._tally.count(entry.name, item)
                else:
                    yield _Read(entry.name, format_name, item)

    def _read(self, source: Source) -> Iterator[tuple[str, Item]]:
        try:
            found = recognise(source)
            if not isinstance(found, Foreign):
                self._tally.count_file(found.name)
                yield from ((found.name, item) for item in found.read(source, self._reading))
            elif source.chosen:
                yield "", Problem(f"This cannot be imported: {found.reason}. {found.next_step}")
            else:
                yield "", Skipped(found.reason)
        except Unreadable as error:
            yield "", Problem(error.cause, error.line)
        except sources.READ_ERRORS as error:
            yield "", Problem(sources.describe(error))

    def _cleaned(self, batch: list[_Read]) -> Iterator[_Read]:
        for file, format_name, item, _ in batch:
            cleaner = Cleaner()
            try:
                cleaned = cleaner.clean(item) if isinstance(item, Record) else item
            except Unreadable as error:
                self._tally.count(file, Problem(error.cause, item.line))
            else:
                yield _Read(file, format_name, cleaned, cleaner.redacted)

    def _store(self, connection: apsw.Connection, read: _Read) -> None:
        file, format_name, item, redacted = read
        try:
            if isinstance(item, Exported):
                if self._exports.lacks_space(item):
                    self._tally.warn_once(file, _no_such_space(item.space))
                self._tally.count(file, self._exports.write(connection, item))
                return
            for part in in_parts(item):
                outcome = self._records.write(connection, part, format_name)
                self._tally.count(file, outcome)
            self._tally.report.redacted += redacted and outcome in ("added", "updated")
        except (Unreadable, InvalidInput) as error:
            self._tally.count(file, Problem(_located(str(error), item), item.line))


def _batches(items: Iterable[_Read]) -> Iterator[list[_Read]]:
    batch, chars = [], 0
    for entry in items:
        batch.append(entry)
        item = entry.item
        chars += len(item.text) if isinstance(item, Record) else len(str(item.edits))
        if len(batch) == _BATCH_ITEMS_MAX or chars > _BATCH_CHARS_MAX:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


def _located(cause: str, item: Record | Exported) -> str:
    """A database has no lines, so there the memory's opening words say which is meant."""
    return f"{item.text[:40]!r}: {cause}" if isinstance(item, Record) and not item.line else cause


def _no_such_space(name: str) -> str:
    return f"There is no space {name!r} here, so its memories go to the personal one."


def _project_of(folder: str) -> str | None:
    """A transcript may be from another machine, where its folder's name is all that is known."""
    is_here = Path(folder).is_absolute() and os.path.isdir(folder)  # noqa: PTH112 (as above)
    return project_at(Path(folder)) if is_here else project_of_folder(folder)


def _repository_of(folder: Path) -> str | None:
    """Notes outside a repository belong to no project."""
    root = root_of(folder)
    return project_at(root) if (root / ".git").exists() or (root / PROJECT_FILE).exists() else None
