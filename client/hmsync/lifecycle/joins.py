"""Joining a table of the life cycle to one user's memories."""

from hmsync.model.filters import Scope


def with_memories(table: str, on: str, scope: Scope) -> str:
    """`table` joined to `memories AS m`, starting from whichever is the smaller.

    The owner has most of the memories, and an end user has a small share of the table.
    """
    first, second = ("memories AS m", table) if scope.user else (table, "memories AS m")
    return f"{first} CROSS JOIN {second} ON m.row = {on}"
