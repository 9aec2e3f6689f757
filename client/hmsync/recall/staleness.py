"""Says when the files that an entry is about have changed or gone since it was written."""

from datetime import timedelta
from pathlib import Path, PurePosixPath

from hmsync.model.exchanges import turn_of
from hmsync.model.memory import Memory
from hmsync.model.times import to_micros
from hmsync.recall.blocks import Entry
from hmsync.recall.entities import entities
from hmsync.storage.core import Core

_NAMED_MAX = 2
# An imported memory was stored long after its turn, which can have lasted at most about this long.
_TURN_MAX = timedelta(hours=6)
_CLONE_SECONDS = 60


def staleness(core: Core, entry: Entry, root: Path | None) -> str:
    """Such as "(since then: a.py changed, b.py is gone) ", or "" if its files are as they were."""
    if root is None:
        return ""
    memory, names = entry.memory, []
    for path in _files_of(core, entry):
        file = root / path
        if not file.resolve().is_relative_to(root.resolve()):
            continue
        if not file.exists():
            names.append(f"{file.name} is gone")
        elif _is_modified(file, root, memory) or _was_changed_later(core, path, memory):
            names.append(f"{file.name} changed")
    more = [f"and {len(names) - _NAMED_MAX} more"] if len(names) > _NAMED_MAX else []
    return f"(since then: {', '.join(names[:_NAMED_MAX] + more)}) " if names else ""


def _files_of(core: Core, entry: Entry) -> list[str]:
    """Those that the entry names, or else the few that its memory is filed under."""
    filed = turn_of(entry.memory).files
    named = [path for path in filed if PurePosixPath(path).name in entry.text]
    mentioned = [each.name for each in entities(entry.text) if each.kind == "file"]
    named += [path for path in mentioned if "/" in path and _is_known(core, path)]
    return list(dict.fromkeys(named or (filed if len(filed) <= _NAMED_MAX else [])))


def _is_known(core: Core, path: str) -> bool:
    with core.db.read() as connection:
        query = "SELECT 1 FROM memory_files WHERE path = ? LIMIT 1"
        return bool(connection.execute(query, (path,)).get)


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
