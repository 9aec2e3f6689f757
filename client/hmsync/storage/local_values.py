"""Small facts about this device, which never sync."""

from typing import TypeVar

import apsw
import msgspec

T = TypeVar("T")


def get(connection: apsw.Connection, name: str, shape: type[T]) -> T | None:
    value = connection.execute("SELECT value FROM local_values WHERE name = ?", (name,)).get
    return None if value is None else msgspec.msgpack.decode(value, type=shape)


def put(connection: apsw.Connection, name: str, value: object) -> None:
    encoded = msgspec.msgpack.encode(value)
    connection.execute("REPLACE INTO local_values VALUES (?, ?)", (name, encoded))


def delete(connection: apsw.Connection, name: str) -> None:
    connection.execute("DELETE FROM local_values WHERE name = ?", (name,))
