"""Decrypting and decoding chunks, and joining the pieces of long payloads. This writes nothing."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from hmsync.model import checks
from hmsync.model.edits import Edit, MalformedEdit
from hmsync.model.errors import InvalidInput
from hmsync.model.filters import Scope
from hmsync.storage import changesets
from hmsync.sync.formats import payloads, sealing
from hmsync.sync.formats.payloads import Changes, Content, Copy, Payload, Propose
from hmsync.sync.formats.sealing import EntryCipher
from hmsync.sync.replica import Replica
from hmsync.sync.tables import chunks, entry_log, restrictions
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol.entries import Header
from hmsync_protocol.wire import Invalid, NewerFormat

# A page can decompress to far more than its size. No more than this is kept in memory.
DECRYPTED_BYTES_MAX = 32 * 1024 * 1024


class Decrypted(Struct, gc=False):
    state: str  # 'open', 'locked', 'newer' or 'broken'
    content: Content | None = None
    memory: str | None = None
    payload: Payload | None = None
    edits: Sequence[tuple[Edit, bytes]] = ()
    creates: bool = False


class Decrypter:
    """For the chunks of one entry. `key` is None while this device lacks the entry's."""

    def __init__(self, header: Header, key: bytes | None) -> None:
        known = header.cipher == sealing.CIPHER
        self._closed = Decrypted("locked" if known else "newer")
        context = header.space, header.author, header.salt
        self._cipher = EntryCipher(key, *context) if key and known else None

    def open(self, index: int, body: bytes, *, decode: bool = True) -> Decrypted:
        """A piece has no payload by itself: `read` joins them."""
        if not self._cipher:
            return self._closed
        try:
            content = self._cipher.open(index, body)
        except Invalid as error:
            return Decrypted(_state_after(error))
        chunk = Decrypted("open", content, content.memory.hex() if content.memory else None)
        return _decode(chunk, content.data) if decode and not content.piece else chunk


def read(replica: Replica, entry: Stored, index: int) -> Decrypted:
    """A stored chunk. A long payload belongs to its last piece, once all of them are here."""
    chunk = _open_stored(replica, entry, index)
    content = chunk.content
    if not content or not content.piece or content.piece.index != content.piece.count - 1:
        return chunk
    found = {}
    for each in chunks.pieces_of(replica, entry.header.author, content.piece.whole):
        other = _open_stored(replica, entry_log.get(replica, each.entry), each.position).content
        if (
            other
            and other.piece
            and (other.memory, other.sources) == (content.memory, content.sources)
        ):
            found[other.piece.index] = other.data
    data = b"".join(found.get(index, b"") for index in range(content.piece.count))
    return _decode(chunk, data) if payloads.payload_hash(data) == content.piece.whole else chunk


def edits_of(replica: Replica, chunk: chunks.Chunk) -> list[Edit]:
    entry = entry_log.get(replica, chunk.entry)
    return [edit for edit, _ in read(replica, entry, chunk.position).edits]


def read_permitted(replica: Replica, chunk: chunks.Chunk) -> Decrypted:
    """Without the edits that review or a lock blocks."""
    entry = entry_log.get(replica, chunk.entry)
    found = read(replica, entry, chunk.position)
    edits = restrictions.permitted(replica, entry, chunk.memory or "", found.edits)
    return msgspec.structs.replace(found, edits=edits)


def scope_of(creation: Edit) -> Scope:
    return Scope(creation.fields.get("user", ""), creation.fields.get("namespace", ""))


def _open_stored(replica: Replica, entry: Stored, index: int) -> Decrypted:
    decrypter = Decrypter(entry.header, replica.space_key(entry.header.key))
    return decrypter.open(index, chunks.body(replica, entry.sequence, index))


def _decode(chunk: Decrypted, data: bytes) -> Decrypted:
    """One malformed edit, or one of another memory, makes the whole chunk broken."""
    content, memory, edits, creates = chunk.content, chunk.memory, [], False
    try:
        payload = payloads.decode_payload(data)
        if isinstance(payload, Propose):
            _check_proposal(payload, data, memory)
            creates = True
        elif not isinstance(payload, Copy) and isinstance(payload, Changes) != bool(memory):
            raise Invalid("only changes name a memory, and they must")
        for change_set in payload.change_sets if isinstance(payload, Changes) else ():
            edits.append(unpacked := changesets.unpack(change_set))
            creates |= unpacked[0].creates
            if unpacked[0].memory != memory:
                raise Invalid("the chunk holds an edit of another memory")
    except (Invalid, MalformedEdit) as error:
        return Decrypted(_state_after(error), content, memory)
    return Decrypted("open", content, memory, payload, edits, creates)


def _check_proposal(made: Propose, data: bytes, id: str | None) -> None:
    values, is_new = made.values, made.action in ("add", "replace")
    if payloads.proposal_id(data) != id or not (
        values.text and made.origin if is_new else made.target
    ):
        raise Invalid("the proposal is incomplete, or is not what its id says")
    try:
        if values.text is not None:
            checks.check_text(values.text)
        if values.meta is not None:
            checks.meta_to_json(msgspec.json.decode(values.meta, type=dict))
    except (msgspec.DecodeError, RecursionError, InvalidInput):
        raise Invalid("a value of the proposal has the wrong type or size") from None


def _state_after(error: Exception) -> str:
    return "newer" if isinstance(error, NewerFormat) else "broken"
