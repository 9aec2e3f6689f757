"""What waits to be sent: the edits and purges that were made here, and that no entry carries."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

import apsw


class Waiting(NamedTuple):
    """`changesets.pack(body)` is the edit's change set."""

    sequence: int
    memory: str
    body: bytes


def oldest(connection: apsw.Connection, space: int, limit: int, bytes_max: int) -> list[Waiting]:
    """Stops at the first edit that passes `bytes_max`."""
    query = (
        "SELECT sequence, memory, body FROM edits WHERE waiting AND space = ?"
        " ORDER BY sequence LIMIT ?"
    )
    found, size = [], 0
    with closing(connection.execute(query, (space, limit))) as rows:
        for row in rows:
            found.append(Waiting(*row))
            if (size := size + len(found[-1].body)) > bytes_max:
                break
    return found


def has_edits(connection: apsw.Connection, space: int) -> bool:
    query = "SELECT 1 FROM edits WHERE waiting AND space = ? LIMIT 1"
    return bool(connection.execute(query, (space,)).get)


def count(connection: apsw.Connection, space: int) -> int:
    query = "SELECT count(*) FROM edits WHERE waiting AND space = ?"
    return int(connection.execute(query, (space,)).get)


def mark_sealed(connection: apsw.Connection, edits: Iterable[Waiting]) -> None:
    update = "UPDATE edits SET waiting = 0 WHERE sequence = ?"
    connection.executemany(update, [(edit.sequence,) for edit in edits])


def take_purges(connection: apsw.Connection, space: int) -> list[str]:
    """The memories purged here that other devices have not been told of. The caller must."""
    update = "UPDATE tombstones SET waiting = 0 WHERE waiting AND space = ? RETURNING memory"
    return sorted(memory for (memory,) in connection.execute(update, (space,)))


def write_as(connection: apsw.Connection, space: int, person: str) -> None:
    """Make `person` the author of what this device has yet to send, and from now on."""
    connection.execute(
        "UPDATE edits SET author = :person WHERE waiting AND space = :space;"
        "UPDATE memories SET author = :person WHERE space = :space AND author = '';"
        "UPDATE spaces SET me = :person WHERE id = :space",
        {"person": person, "space": space},
    )


def start_again(connection: apsw.Connection, space: int) -> None:
    """Make everything wait again, as in a space that has never been connected."""
    connection.execute(
        "UPDATE edits SET author = '', waiting = 1 WHERE space = :space;"
        "UPDATE memories SET author = '' WHERE space = :space;"
        "UPDATE spaces SET me = '', read_only = NULL WHERE id = :space;"
        "UPDATE tombstones SET waiting = 1 WHERE space = :space;"
        "DELETE FROM authors WHERE space = :space",
        {"space": space},
    )
