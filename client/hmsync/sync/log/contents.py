"""Reading stored chunks back: decrypting them, and joining the pieces of long payloads."""

from hmsync.model.edits import Edit, MalformedEdit
from hmsync.storage import changesets
from hmsync.storage.ledger import Received
from hmsync.sync.formats import payloads, sealing
from hmsync.sync.formats.payloads import Changes, Content, Payload
from hmsync.sync.formats.sealing import EntryCipher
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol.entries import Header
from hmsync_protocol.wire import Invalid, NewerFormat

# A page can decompress to far more than its size. No more than this is kept in memory.
OPENED_BYTES_MAX = 32 * 1024 * 1024
# The condition on `sync_chunks AS c` that its index by memory answers.
OF_MEMORY = "substr(c.memory, 1, 8) = substr(:memory, 1, 8) AND c.memory = :memory"


def cipher_for(replica: Replica, header: Header) -> EntryCipher | None:
    """None until this device has the entry's key."""
    if header.cipher != sealing.CIPHER:
        raise NewerFormat("the entry has an unknown cipher")
    key = replica.space_key(header.key)
    return EntryCipher(key, replica.id, header.author, header.salt) if key else None


def content_at(replica: Replica, entry: Stored, index: int) -> Content:
    """For a chunk whose state is 'open'."""
    query = "SELECT body FROM sync_chunks WHERE entry = ? AND position = ?"
    cipher = cipher_for(replica, entry.header)
    assert cipher is not None
    return cipher.open(index, replica.sql.execute(query, (entry.sequence, index)).get)


def payload_of(replica: Replica, entry: Stored, content: Content) -> Payload | None:
    """None while pieces are missing, and for all but the last: its entry speaks for the payload."""
    piece = content.piece
    if piece is None:
        return payloads.decode_payload(content.data)
    if piece.index != piece.count - 1:
        return None
    found = {}
    for sibling, index in pieces_of(replica, entry, piece.whole):
        other = content_at(replica, sibling, index)
        if other.piece and (other.memory, other.sources) == (content.memory, content.sources):
            found[other.piece.index] = other.data
    data = b"".join(found.get(index, b"") for index in range(piece.count))
    return payloads.decode_payload(data) if payloads.payload_hash(data) == piece.whole else None


def pieces_of(replica: Replica, entry: Stored, whole: bytes) -> list[tuple[Stored, int]]:
    rows = list(
        replica.sql.execute(
            "SELECT entry, position FROM sync_chunks CROSS JOIN sync_entries ON sequence = entry"
            " WHERE piece_of = ? AND state = 'open' AND space = ? AND author = ?"
            " ORDER BY id, position",
            (whole, replica.space, entry.header.author),
        )
    )
    return [(entry_log.get(replica, sequence), index) for sequence, index in rows]


def edits_in(changes: Changes, memory: str, person: str) -> list[Received]:
    return [Received(edit, body, person) for edit, body in unpacked(changes, memory)]


def unpacked(changes: Changes, memory: str) -> list[tuple[Edit, bytes]]:
    """Raises `Invalid` if any is malformed or is of another memory, so that none is applied."""
    try:
        edits = list(map(changesets.unpack, changes.change_sets))
    except MalformedEdit as error:
        raise Invalid(error.problem) from None
    if any(edit.memory != memory for edit, _ in edits):
        raise Invalid("the chunk holds an edit of another memory")
    return edits


def changes_at(replica: Replica, entry: Stored, index: int) -> Changes:
    """What an open chunk changes: nothing, if it is of another kind or is not complete."""
    try:
        payload = payload_of(replica, entry, content_at(replica, entry, index))
    except Invalid:
        return Changes()
    return payload if isinstance(payload, Changes) else Changes()
