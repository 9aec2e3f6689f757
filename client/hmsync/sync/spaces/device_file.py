"""`device.box`: a small file from which a damaged home can find its relays again."""

from functools import partial

from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.home import explaining_file_errors, write_private
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.errors import NotConnected
from hmsync.sync.formats import sealing
from hmsync.sync.recovery import DEVICE_FILE
from hmsync.sync.replicas import SEED_NAME, Replicas
from hmsync.sync.tables import relay_state, space_state
from hmsync_protocol import wire
from hmsync_protocol.wire import Invalid, Message

_LABEL = "device box"


class _Space(Message, frozen=True):
    id: bytes
    name: str
    personal: bool
    seed: bytes
    relays: tuple[str, ...]


class _DeviceFile(Message, frozen=True):
    seed: bytes
    spaces: tuple[_Space, ...]


def save_after_commit(core: Core) -> None:
    if core.db.path:
        core.db.after_commit(partial(_save, core))


def restore(replicas: Replicas) -> None:
    """Connects an empty database as the device that this home was. A sync then refills it."""
    core = replicas.core
    saved = _load(core)
    if saved is None or not saved.spaces:
        raise NotConnected(
            "This home has no relay to rebuild from.",
            "Restore a backup, or run `hmsync connect` with an invite or your recovery key.",
        )
    with core.db.write() as sql:
        local_values.put(sql, SEED_NAME, saved.seed)
        for each in (each for each in saved.spaces if each.id not in replicas.connected()):
            keys = replicas.keys_from(each.seed)
            if each.personal:
                replicas.attach(PERSONAL_ID, each.id, keys)
            with replicas.changing(replicas.open_space(each.id, each.name, keys)) as replica:
                for url in each.relays:
                    relay_state.add(replica, url)


def _load(core: Core) -> _DeviceFile | None:
    path = core.home / DEVICE_FILE
    try:
        with explaining_file_errors(core.home):
            box = path.read_bytes() if path.exists() else b""
        return wire.decode(sealing.open_box(core.secret, _LABEL, box), _DeviceFile)
    except Invalid:
        return None


def _save(core: Core) -> None:
    with core.db.read() as sql:
        spaces = tuple(
            _Space(id, core.spaces.get(n).name, n == PERSONAL_ID, seed, relay_state.urls_of(sql, n))
            for n, (id, seed) in space_state.connected(sql).items()
        )
        contents = _DeviceFile(local_values.get(sql, SEED_NAME, bytes) or b"", spaces)
    with explaining_file_errors(core.home):
        if not any(space.relays for space in spaces):
            (core.home / DEVICE_FILE).unlink(missing_ok=True)
        elif contents != _load(core):
            box = sealing.seal_box(core.secret, _LABEL, core.random_bytes(12), contents)
            write_private(core.home / DEVICE_FILE, box)
