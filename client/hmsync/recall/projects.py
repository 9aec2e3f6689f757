"""What the store holds about each project."""

from datetime import datetime

from msgspec import Struct

from hmsync.model.filters import Filters, Scope
from hmsync.model.projects import short_name
from hmsync.model.times import from_micros
from hmsync.storage.core import Core


class Project(Struct, frozen=True):
    name: str
    memories: int
    active_at: datetime


def list_projects(core: Core, scope: Scope) -> list[Project]:
    """The most recently active first."""
    sql, values = core.reader.where(Filters(scope=scope))
    query = f"""
        SELECT m.project, count(*), max(m.at) FROM memories AS m
        WHERE m.project IS NOT NULL AND {sql} GROUP BY m.project ORDER BY 3 DESC, 1
    """
    with core.db.read() as connection:
        rows = connection.execute(query, values)
        return [Project(name, count, from_micros(at)) for name, count, at in rows]


def full_name(core: Core, project: str, scope: Scope) -> str:
    """`github.com/acme/shop` for `shop`, if just one repository goes by that name."""
    if "/" in project:
        return project
    with core.db.read() as connection:
        names = connection.execute("SELECT DISTINCT project FROM memories WHERE project NOT NULL")
        repositories = [name for (name,) in names if short_name(name) == project]
    known = [
        name for name in repositories if core.reader.locate(Filters(project=name, scope=scope), 1)
    ]
    if len(known) != 1:
        return project
    # Sessions under the short name were held in another folder, which is a project of its own.
    own = core.reader.matching(Filters(project=project, kind="exchange", scope=scope), 1)
    return project if own else known[0]
