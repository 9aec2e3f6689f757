"""Who wrote each text that a memory has had, and on which device."""

from datetime import datetime

from msgspec import Struct

from hmsync.api.base import Calls
from hmsync.model.edits import edit_id
from hmsync.model.times import from_micros
from hmsync.storage import authorship
from hmsync.storage.fold import text_versions
from hmsync.storage.reader import MemoryRef
from hmsync.sync.replicas import Replicas


class Writing(Struct):
    """One text of a memory. Until its space is on a relay, there is no author or device."""

    text: str
    at: datetime
    author: str | None
    device: str | None


def writings(store: Calls, id: str) -> list[Writing]:
    """Oldest first, with every rival of a conflict."""
    place, device = store._find(id), store._device
    with device.core.db.read() as connection:
        authors = authorship.edits_of(connection, place.space, place.id)
        devices, this = _devices(device.sync.replicas, place)
        waiting = "SELECT id FROM edits WHERE memory = ? AND space = ? AND waiting"
        devices |= {id: this for (id,) in connection.execute(waiting, (place.id, place.space))}
        versions = text_versions(device.core.ledger.edits(place.space, place.id))
    texts = {id: edit.fields["text"] for id, edit, _ in versions}
    return [
        Writing(
            edit.fields["text"], from_micros(edit.time), authors[id].name or None, devices.get(id)
        )
        for id, edit, _ in versions
        if texts[id] not in map(texts.get, edit.supersedes)  # To choose a rival is not to write it.
    ]


def _devices(replicas: Replicas, place: MemoryRef) -> tuple[dict[bytes, str | None], str | None]:
    """The name of the device that signed each of a memory's edits, and this device's."""
    if place.space not in replicas.connected().values():
        return {}, None
    from hmsync.sync.log import contents
    from hmsync.sync.tables import chunks, entry_log, shared_settings

    with replicas.reading(place.space) as replica:
        names = shared_settings.texts(replica, "device")

        def name(key: bytes) -> str:
            given, short_id = names.get(key.hex(), ""), key.hex()[:8]
            is_enough = given and list(names.values()).count(given) == 1
            return given if is_enough else f"{given} {short_id}".strip()

        signed: dict[bytes, str | None] = {}
        for chunk in chunks.of_memory(replica, place.id):
            if chunk.state == "open":
                entry = entry_log.get(replica, chunk.entry)
                for _, body in contents.read(replica, entry, chunk.position).edits:
                    signed.setdefault(edit_id(body), name(entry.header.author))
        return signed, name(replica.keys.public)
