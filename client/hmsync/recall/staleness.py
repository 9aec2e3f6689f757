"""Says when the files that an entry is about have changed or gone since it was written."""

from datetime import timedelta
from pathlib import Path, PurePosixPath

from hmsync.model.exchanges import turn_of
from hmsync.model.memory import Memory
from hmsync.model.times import to_micros
from hmsync.recall.blocks import Entry
from hmsync.recall.entities import entities
from hmsync.storage.core import Core
from hmsync.storage.repositories import is_gone

_NAMED_MAX = 2
# An imported memory was stored long after its turn, which can have lasted at most about this long.
_TURN_MAX = timedelta(hours=6)
_CLONE_SECONDS = 60


def with_staleness(core: Core, root: Path | None, entry: Entry) -> Entry:
    """Led by "(since then: a.py changed, b.py is gone)" or the like, if there is such news."""
    if root is None:
        return entry
    each = (_news(core, root, path, entry.memory) for path in _files_of(core, entry))
    news = list(dict.fromkeys(filter(None, each)))
    if len(news) > _NAMED_MAX:
        news[_NAMED_MAX:] = [f"and {len(news) - _NAMED_MAX} more"]
    return entry._replace(text=f"(since then: {', '.join(news)}) {entry.text}") if news else entry


def _news(core: Core, root: Path, path: str, memory: Memory) -> str:
    file = root / path
    try:
        if not file.resolve().is_relative_to(root.resolve()):
            return ""
        if is_gone(file):  # A memory of no project may mean another repository's file.
            return f"{file.name} is gone" if memory.project else ""
        is_modified = _is_modified(file, root, memory)
    except (OSError, ValueError, RuntimeError):  # unreadable, too long, or a loop of links
        return ""
    return f"{file.name} changed" if is_modified or _was_changed_later(core, path, memory) else ""


def _files_of(core: Core, entry: Entry) -> list[str]:
    """Those that the entry names, or else the few that its memory is filed under."""
    filed = turn_of(entry.memory).files
    named = [path for path in filed if PurePosixPath(path).name in entry.text]
    mentioned = [each.name for each in entities(entry.text) if each.kind == "file"]
    named += [p for p in mentioned if "/" in p and _is_known(core, p, entry.memory.project)]
    return list(dict.fromkeys(named or (filed if len(filed) <= _NAMED_MAX else [])))


def _is_known(core: Core, path: str, project: str | None) -> bool:
    query = """
        SELECT 1 FROM memory_files AS f CROSS JOIN memories AS m USING (row)
        WHERE f.path = ? AND m.project IS coalesce(?, m.project) LIMIT 1
    """
    with core.db.read() as connection:
        return bool(connection.execute(query, (path, project)).get)


def _is_modified(file: Path, root: Path, memory: Memory) -> bool:
    """By the file's time, unless a clone or a new worktree set that."""
    written = min(memory.updated_at, memory.at + _TURN_MAX).timestamp()
    git = root / ".git"
    marker = git if git.is_file() else git / "description"  # Git writes either just once.
    cloned = marker.stat().st_mtime if marker.exists() else 0
    return file.stat().st_mtime > (cloned + _CLONE_SECONDS if cloned > written else written)


def _was_changed_later(core: Core, path: str, memory: Memory) -> bool:
    query = """
        SELECT 1 FROM memory_files AS f CROSS JOIN memories AS m ON m.row = f.row
        WHERE f.path = ? AND m.kind = 'exchange' AND m.project IS ? AND m.at > ?
            AND m.branch IS ? AND m.session IS NOT ? LIMIT 1
    """
    values = (path, memory.project, to_micros(memory.at), turn_of(memory).branch, memory.session)
    with core.db.read() as connection:
        return bool(connection.execute(query, values).get)
