"""`Store.why` for a path as someone names it from the folder that they are in."""

from pathlib import Path

from msgspec.structs import replace

from hmsync.api.services.places import locate
from hmsync.api.sessions import SessionCalls
from hmsync.model.exchanges import turn_of
from hmsync.model.memory import Memory
from hmsync.recall import files


class FileHistory:
    def __init__(self, store: SessionCalls) -> None:
        self._store = store

    def find(
        self, file: str, folder: Path, project: str | None, limit: int
    ) -> tuple[str, list[Memory]]:
        """The path within its repository, and the memories. Outside one, it looks in all."""
        where = locate((folder / file).parent if Path(file).is_absolute() else folder)
        if project is None and ((where.root / ".git").exists() or self._has(where.project)):
            project = where.project
        from_here = where.relative(str(folder / file)) or file
        for path in dict.fromkeys((from_here, file)):
            if found := self._store.why(path, project=project, limit=limit):
                return path, found
        return from_here, []

    def reason(self, exchange: Memory, path: str) -> str:
        """What the agent said of its change to a file, or "". The title says what was asked."""
        turn = replace(turn_of(exchange), prompt="")
        return next(files.reasons(turn, path), "")

    def _has(self, project: str | None) -> bool:
        return bool(project and self._store.sessions(project=project, limit=1))
