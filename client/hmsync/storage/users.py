"""Finding applications' end users, and all that is held about one."""

from hmsync.model.filters import Scope
from hmsync.model.users import User
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef


def everyone(core: Core) -> list[User]:
    with core.db.read() as connection:
        rows = connection.execute(
            "SELECT user, namespace, count(*) FROM memories WHERE user != ''"
            " GROUP BY namespace, user ORDER BY namespace, user"
        )
        return [User(*row) for row in rows]


def memories_of(core: Core, scope: Scope) -> list[MemoryRef]:
    """In every space, layer and status."""
    with core.db.read() as connection:
        rows = connection.execute(
            "SELECT row, space, id FROM memories WHERE namespace = ? AND user = ?",
            (scope.namespace, scope.user),
        )
        return [MemoryRef(*row) for row in rows]
