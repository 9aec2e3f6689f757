"""Change sets: the pycrdt updates in which edits travel.

A memory's document has one map, `edits`, from an edit's id to its bytes. A change set adds one
key to it under a client id of its own, so updates commute and none waits for another.
"""

import re

from hmsync.model.edits import Edit, MalformedEdit, decode_foreign_edit, edit_id

_MAP = "edits"
_CLIENT_ID_BYTES = 6  # Yjs client ids must stay under 2**53

# One client with one block, which sets one key of the map to one byte string of a given length.
_HEADER = re.compile(
    rb"\x01\x01[\x80-\xff]{0,6}[\x00-\x7f]\x00\x28\x01\x05edits\x40(?P<key>[0-9a-f]{64})\x01\x74"
    rb"(?P<length>[\x80-\xff]{0,3}[\x00-\x7f])"
)
_NO_DELETIONS = b"\x00"


def pack(body: bytes) -> bytes:
    """The change set that carries an encoded edit."""
    from pycrdt import Doc, Map

    key = edit_id(body)
    document: Doc[Map[bytes]] = Doc(client_id=int.from_bytes(key[:_CLIENT_ID_BYTES]))
    document.get(_MAP, type=Map)[key.hex()] = body
    return document.get_update()


def unpack(change_set: bytes) -> tuple[Edit, bytes]:
    """The edit in a change set, and its bytes. Raises `MalformedEdit` for anything else."""
    # pycrdt believes the counts in an update, and panics or allocates accordingly. The one shape
    # that is allowed is read directly, which also takes a quarter off a new device's download.
    header = _HEADER.match(change_set)
    length = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(header["length"])) if header else 0
    if not header or change_set[header.end() + length :] != _NO_DELETIONS:
        raise MalformedEdit("it is not an update that adds one edit")
    body = change_set[header.end() : -1]
    if header["key"].decode() != edit_id(body).hex():
        raise MalformedEdit("its id is not its hash")
    return decode_foreign_edit(body), body
