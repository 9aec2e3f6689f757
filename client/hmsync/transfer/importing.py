"""An import: find the files, read each in its format, and store what it holds in batches."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, TypedDict, Unpack

from hmsync.api.services.places import PROJECT_FILE, project_at, root_of
from hmsync.api.services.transfer.importer import Importer, importing
from hmsync.model import checks
from hmsync.model.errors import InvalidInput
from hmsync.model.rules_files import is_rules_file
from hmsync.store import Store
from hmsync.transfer import sources
from hmsync.transfer.cleaning import Cleaner, in_parts, on_the_record
from hmsync.transfer.errors import ImportFailed, Unreadable
from hmsync.transfer.formats import Foreign, recognise
from hmsync.transfer.records import (
    DateOrder,
    Exported,
    ImportedTurn,
    Item,
    Problem,
    Reading,
    Record,
    RulesEnd,
    SessionEnd,
    Skipped,
    Storable,
)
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
    What came from a rules file that has been deleted there is retired.
    `progress` is called with the report so far after each batch is on disk.
    """
    return import_paths(store, [path], **options)


def import_paths(
    store: Store, paths: Iterable[str | os.PathLike[str]], **options: Unpack[ImportOptions]
) -> ImportReport:
    """As `import_path`, for several, with one report."""
    locations = list(map(_existing, paths))
    found = (sources.find_sources(each) for each in locations if each.exists())
    return _import(store, chain.from_iterable(found), options, locations)


def import_stream(
    store: Store, stream: IO[bytes], name: str = "input", **options: Unpack[ImportOptions]
) -> ImportReport:
    """As `import_path`, for the bytes of one file. Problems are reported under `name`."""
    return _import(store, sources.find_in_stream(stream, name), options)


def _existing(path: str | os.PathLike[str]) -> Path:
    """A rules file may be missing, if it was imported once."""
    location = Path(path).expanduser()
    if not os.fspath(path) or not (os.path.exists(location) or is_rules_file(location)):  # noqa: PTH110
        raise _missing(path)
    return location


def _missing(path: str | os.PathLike[str]) -> ImportFailed:
    return ImportFailed(f"There is no file or folder {os.fspath(path)!r}.", "Check the path.")


def _deleted_rules_files(importer: Importer, locations: Iterable[Path]) -> Iterator["_Read"]:
    for location in locations:
        ends = importer.deleted_rules_files(location)
        if not (ends or location.exists()):
            raise _missing(location)
        yield from (_Read(end.path, "rules", end) for end in ends)


def _import(
    store: Store, found: Iterable[Found], options: ImportOptions, locations: Iterable[Path] = ()
) -> ImportReport:
    _check(options)
    with importing(
        store,
        space=options.get("space"),
        project=options.get("project"),
        include_purged=options.get("include_purged", False),
        dry_run=options.get("dry_run", False),
    ) as importer:
        run = _Run(importer, options)
        try:
            return run.over(found, list(_deleted_rules_files(importer, locations)))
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


class _Read(NamedTuple):
    file: str
    format_name: str
    item: Storable
    redacted: bool = False


class _Run:
    def __init__(self, importer: Importer, options: ImportOptions) -> None:
        self._importer = importer
        self._reading = Reading(
            options.get("dates"), lru_cache(256)(_repository_of), options.get("project")
        )
        self._progress = options.get("progress")
        self._tally = Tally(dry_run=bool(options.get("dry_run")))

    def over(self, found: Iterable[Found], deleted: list[_Read]) -> ImportReport:
        """Deleted files go first, so that a rule which has only moved ends up active."""
        for read in deleted:
            self._tally.count_file(read.format_name)
        items = chain(deleted, self._items(found))
        batches = (list(self._cleaned(batch)) for batch in _batches(items))
        batch = next(batches, None)
        with ThreadPoolExecutor(1, "hmsync-import") as reader:
            while batch is not None:
                with self._importer.batch():
                    for read in batch:
                        self._store(read)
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
                items = on_the_record(found.read(source, self._reading))
                yield from ((found.name, item) for item in items)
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
                cleaned = cleaner.clean(item)
            except Unreadable as error:
                self._tally.count(file, Problem(error.cause, item.line))
            else:
                yield _Read(file, format_name, cleaned, cleaner.redacted)

    def _store(self, read: _Read) -> None:
        file, format_name, item, redacted = read
        try:
            match item:
                case SessionEnd():
                    self._importer.end_session(item)
                    return
                case RulesEnd():
                    self._tally.report.retired += self._importer.end_rules(item)
                    return
                case Exported():
                    if self._importer.lacks_space(item):
                        self._tally.warn_once(file, _no_such_space(item.space))
                    outcomes = [self._importer.write_exported(item)]
                case ImportedTurn():
                    outcomes = [self._importer.write_turn(item)]
                case Record():
                    outcomes = [self._importer.write_record(r, format_name) for r in in_parts(item)]
            for outcome in outcomes:
                self._tally.count(file, outcome)
            self._tally.report.redacted += redacted and outcomes[-1] in ("added", "updated")
        except (Unreadable, InvalidInput) as error:
            self._tally.count(file, Problem(_located(str(error), item), item.line))


def _batches(items: Iterable[_Read]) -> Iterator[list[_Read]]:
    batch, chars = [], 0
    for entry in items:
        batch.append(entry)
        chars += len(entry.item.text if isinstance(entry.item, Record) else repr(entry.item))
        if len(batch) == _BATCH_ITEMS_MAX or chars > _BATCH_CHARS_MAX:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


def _located(cause: str, item: Storable) -> str:
    """A database has no lines, so there the memory's opening words say which is meant."""
    return f"{item.text[:40]!r}: {cause}" if isinstance(item, Record) and not item.line else cause


def _no_such_space(name: str) -> str:
    return f"There is no space {name!r} here, so its memories go to the personal one."


def _repository_of(folder: Path) -> str | None:
    """Notes outside a repository belong to no project."""
    root = root_of(folder)
    return project_at(root) if (root / ".git").exists() or (root / PROJECT_FILE).exists() else None
