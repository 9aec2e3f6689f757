"""Connections and transactions on the encrypted database, for any number of threads."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import apsw

from hmsync.model.errors import HmsyncError, StorageBusy, StorageDamaged, StorageFailed, StoreClosed
from hmsync.storage import forking, vectors

BUSY_SECONDS_MAX = 60
_BUSY_POLL_SECONDS = 0.002
_CHECKPOINT_SECONDS_MAX = 30.0
_CHECKPOINT_TRY_SECONDS = 0.2
_PAGES_FREED_AT_ONCE = 2_000
_CACHE_KIB = 32 * 1024
_WAL_BYTES_KEPT = 16 * 1024 * 1024

# Connections that crossed a fork. SQLite then believes that this process holds its parent's file
# locks, and would lose writes to those files. Closing them could undo the parent's transaction.
_forked_in_use: dict[Path, list[apsw.Connection]] = {}


def connect(path: Path | None, key: bytes, *, damaged: bool = False) -> apsw.Connection:
    """A connection to an encrypted file, or to a database in memory if there is no path.

    With `damaged`, SQLite reads what it can of a file that is cut short.
    """
    _check_not_forked(path)
    connection = apsw.Connection(str(path or ":memory:"), statementcachesize=256)
    _wait_when_busy(connection, BUSY_SECONDS_MAX)
    connection.config(apsw.SQLITE_DBCONFIG_WRITABLE_SCHEMA, damaged)
    if path:
        # Authenticated, and a third of the default cipher's time a page.
        connection.pragma("cipher", "aegis")
        connection.pragma("key", f"raw:{key.hex()}")
    connection.execute(
        # macOS flushes the drive's cache only when asked, which is too slow for every commit.
        "PRAGMA synchronous = FULL; PRAGMA checkpoint_fullfsync = ON;"
        "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
        f"PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}"
    ).fetchall()
    # A migration calls it.
    connection.create_scalar_function("sign_bits", cast(Any, vectors.sign_bits), 2)
    # See schema/m002/90_older_programs.sql.
    connection.create_scalar_function("hmsync was upgraded, so restart this program", lambda *_: 0)
    return connection


def yield_write_lock() -> None:
    """Between two writes of a long job: let a waiting writer have its turn."""
    time.sleep(2 * _BUSY_POLL_SECONDS)


def _check_not_forked(path: Path | None) -> None:
    if _forked_in_use and path and path.resolve() in _forked_in_use:
        raise StorageFailed(
            f"This process was forked in the middle of a transaction on {path}, and cannot use it.",
            "Fork between calls of the store, or start the process with the `spawn` method.",
        )


def _inode_of(path: Path | None) -> int | None:
    """None for a file that is missing or empty."""
    try:
        status = path.stat() if path else None
    except OSError:
        return None
    return status.st_ino if status and status.st_size else None


def _wait_when_busy(connection: apsw.Connection, seconds: float) -> None:
    # SQLite's own back-off sleeps so long that a busy writer starves the others.
    def retry(attempts: int) -> bool:
        time.sleep(_BUSY_POLL_SECONDS)
        return attempts * _BUSY_POLL_SECONDS < seconds

    connection.set_busy_handler(retry)


class _Transaction(threading.local):
    """What the current thread has open."""

    connection: apsw.Connection | None = None
    after_commit: list[Callable[[], None]] | None = None  # a list only while writing


class Database:
    def __init__(self, path: Path | None, key: bytes) -> None:
        self.path = path
        self._key = key
        self._closed = False
        self._inode = _inode_of(path)
        # A stack: the connection used last has the warmest cache.
        self._idle: list[apsw.Connection] = []
        self._in_use: set[apsw.Connection] = set()
        self._current = _Transaction()
        self._write_lock = threading.Lock()
        if path:
            forking.before_fork(self._close_idle)
            forking.in_child(self._after_fork)

    def _after_fork(self) -> None:
        self._write_lock, self._current = threading.Lock(), _Transaction()
        if self._in_use and self.path:
            _forked_in_use[self.path.resolve()] = list(self._in_use)

    def read(self) -> AbstractContextManager[apsw.Connection]:
        """One snapshot. Inside another transaction, it is part of that one."""
        if connection := self._current.connection:
            return nullcontext(connection)
        return self._transaction("BEGIN", None, BUSY_SECONDS_MAX)

    @contextmanager
    def write(self, timeout: float = BUSY_SECONDS_MAX) -> Iterator[apsw.Connection]:
        """All or nothing, and durable once the outermost one ends.

        Raises `StorageBusy` if another writer has not finished within `timeout` seconds.
        """
        if connection := self.writing():
            with _savepoint(connection):
                yield connection
            return
        callbacks: list[Callable[[], None]] = []
        if not self._write_lock.acquire(timeout=timeout):
            raise _busy(self.path)
        try:
            self._check_file()
            with self._transaction("BEGIN IMMEDIATE", callbacks, timeout) as connection:
                yield connection
        finally:
            self._write_lock.release()
        for callback in callbacks:
            callback()

    def writing(self) -> apsw.Connection | None:
        """The connection of this thread's write transaction, if it is in one."""
        current = self._current
        if current.connection is None or current.after_commit is None:
            return None
        # On a full or failing disk SQLite ends the whole transaction, savepoints and all.
        if not current.connection.in_transaction:
            raise apsw.IOError("the transaction has been rolled back")
        return current.connection

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Call `callback`, once, when the current write has been committed."""
        callbacks = self._current.after_commit
        assert callbacks is not None, "not inside a write"
        if callback not in callbacks:
            callbacks.append(callback)

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        """A connection outside any transaction."""
        if self._closed:
            raise StoreClosed("The store is closed.", "Open a new `Store`.")
        try:
            with forking.postponed():
                try:
                    connection = self._idle.pop()
                except IndexError:
                    connection = connect(self.path, self._key)
                self._in_use.add(connection)
                try:
                    yield connection
                finally:
                    self._in_use.remove(connection)
                    self._idle.append(connection)
                    if self._closed:
                        self._close_idle()
        except apsw.Error as error:
            if explained := _explain(error, self.path):
                raise explained from error
            raise

    def secure_vacuum(self) -> None:
        """Give deleted pages back, and empty the log that still holds their old content."""
        with self.read() as connection:
            free_pages = connection.pragma("freelist_count")
        for _ in range(0, free_pages, _PAGES_FREED_AT_ONCE):
            with self.write() as connection:
                connection.execute(f"PRAGMA incremental_vacuum({_PAGES_FREED_AT_ONCE})").fetchall()
            yield_write_lock()
        deadline = time.monotonic() + _CHECKPOINT_SECONDS_MAX
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise _busy(self.path)
            yield_write_lock()

    def copy_to(self, path: Path, key: bytes | None = None) -> None:
        """Write a consistent copy, under the same key unless another is given."""
        path.touch(mode=0o600)
        with self.connection() as source:
            target = connect(path, key or self._key)
            try:
                with target.backup("main", source, "main") as backup:
                    backup.step()
            finally:
                target.close()

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _empty_log(self) -> bool:
        """One brief try, as writers wait meanwhile. Another's checkpoint fails it at once."""
        with self.connection() as connection:
            _wait_when_busy(connection, _CHECKPOINT_TRY_SECONDS)
            try:
                connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
            except apsw.BusyError:
                return False
            finally:
                _wait_when_busy(connection, BUSY_SECONDS_MAX)
        return True

    def _check_file(self) -> None:
        """SQLite would carry on writing to a file that has been deleted or set aside."""
        inode = _inode_of(self.path)
        self._inode = self._inode or inode
        if inode != self._inode:
            raise StorageDamaged(
                f"{self.path} has been emptied, removed or replaced since this program opened it,"
                " so the change was not saved.",
                "Restart the program. If that fails, run `hmsync doctor --repair`.",
            )

    def _close_idle(self) -> None:
        with forking.postponed():
            idle, self._idle = self._idle, []
            for connection in idle:
                connection.close()

    @contextmanager
    def _transaction(
        self, begin: str, after_commit: list[Callable[[], None]] | None, timeout: float
    ) -> Iterator[apsw.Connection]:
        current = self._current
        outer = current.connection
        with self.connection() as connection:
            _wait_when_busy(connection, timeout)
            connection.execute(begin)
            current.connection, current.after_commit = connection, after_commit
            try:
                yield connection
                connection.execute("COMMIT")
            finally:
                current.connection, current.after_commit = outer, None
                if connection.in_transaction:
                    connection.execute("ROLLBACK")


@contextmanager
def _savepoint(connection: apsw.Connection) -> Iterator[None]:
    connection.execute("SAVEPOINT nested")
    try:
        yield
    except BaseException:
        if connection.in_transaction:
            connection.execute("ROLLBACK TO nested; RELEASE nested")
        raise
    connection.execute("RELEASE nested")


def _explain(error: apsw.Error, path: Path | None) -> HmsyncError | None:
    match error:
        case apsw.FullError():
            return StorageFailed(
                f"The disk that holds {path} is full, so the change was not saved.",
                "Free some space and try again.",
            )
        case apsw.IOError():
            return StorageFailed(
                f"Reading or writing {path} failed, so nothing was changed.",
                "Check that the disk works and is not full, then try again.",
            )
        case apsw.ReadOnlyError() | apsw.CantOpenError() | apsw.PermissionsError():
            return StorageFailed(
                f"{path} cannot be written.", "Check the permissions of the file and its folder."
            )
        case apsw.BusyError():
            return _busy(path)
        case apsw.CorruptError() | apsw.NotADBError():
            return StorageDamaged(f"{path} is damaged.", "Run `hmsync doctor --repair`.")
    return None


def _busy(path: Path | None) -> StorageBusy:
    return StorageBusy(f"Something else is still writing {path}.", "Let it finish, then try again.")
