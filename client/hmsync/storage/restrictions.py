"""Which writes to a company space have to be proposed, and cannot simply be made.

Those of an agent always do. So do a person's, where the space requires review or the memory is
locked, unless they are an admin: `sync` keeps the table `restrictions` current.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import apsw

from hmsync.model.edits import Edit
from hmsync.model.errors import NotAllowed
from hmsync.storage.spaces import PERSONAL_ID, Space

WHOLE_SPACE = ""

_is_agent = ContextVar("is_agent", default=False)


@contextmanager
def acting_as(*, agent: bool) -> Iterator[None]:
    """Says who makes the calls inside it. A person does, unless told otherwise."""
    token = _is_agent.set(agent)
    try:
        yield
    finally:
        _is_agent.reset(token)


def is_agent() -> bool:
    return _is_agent.get()


def needs_review(connection: apsw.Connection, space: int, memory: str | None = None) -> bool:
    if space == PERSONAL_ID:
        return False
    query = "SELECT 1 FROM restrictions WHERE space = ? AND memory IN (?, ?) AND binds LIMIT 1"
    return is_agent() or bool(connection.execute(query, (space, WHOLE_SPACE, memory)).get)


def only_counts(edit: Edit) -> bool:
    """Such an edit records that a memory was used, which no restriction forbids."""
    return not (edit.fields or edit.added or edit.removed)


def check(connection: apsw.Connection, space: Space, edit: Edit) -> None:
    _check_writable(space)
    if only_counts(edit) or not needs_review(connection, space.id, memory := edit.memory):
        return
    if is_agent():
        raise NotAllowed(
            f"Nothing was changed: an agent can only propose changes to {space.name!r}.",
            "Use `add`, `edit`, `correct` or `forget` on one memory, or ask the user.",
        )
    is_whole = needs_review(connection, space.id)
    reason = f"{space.name!r} requires review" if is_whole else f"memory {memory[:8]} is locked"
    raise NotAllowed(
        f"Nothing was changed: {reason}, and you are not an admin.",
        "Propose the change with `hmsync proposal change ID`.",
    )


def check_purge(space: Space) -> None:
    _check_writable(space)
    if is_agent() and space.id != PERSONAL_ID:
        raise NotAllowed(
            f"Nothing was purged: an agent cannot purge in {space.name!r}.",
            "Ask the user to run `hmsync forget ID --purge`.",
        )


def _check_writable(space: Space) -> None:
    if space.read_only:
        raise NotAllowed(f"This device cannot write in {space.name!r}.", space.read_only, "space")
