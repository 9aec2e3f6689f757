"""Starting a space: `personal` on its first relay, or one to share."""

from collections.abc import Callable, Sequence

from hmsync.model.errors import InvalidInput
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import recovery
from hmsync.sync.client import Post, RelayClient
from hmsync.sync.errors import NotConnected
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import outbox, roster_log
from hmsync.sync.replicas import Replicas
from hmsync.sync.spaces import device_file, directory, outside_purges, propagation
from hmsync.sync.spaces.invites import PERSON_BYTES
from hmsync.sync.tables import relay_state, shared_settings
from hmsync_protocol import records
from hmsync_protocol.messages import SpaceRequest
from hmsync_protocol.records import Record


def found_personal(replicas: Replicas, post: Post, url: str, token: str, name: str | None) -> None:
    def sign_up(first: Record) -> None:
        client = RelayClient(post, url, replicas.own_keys(), replicas.core.db)
        client.sync_one(SpaceRequest(first.id, records=(first.item,), token=token))

    shared: list[shared_settings.Change] = [("relay", url, b"1"), ("token", url, token.encode())]
    found_personal_on(replicas, url, name, sign_up, shared)


def found_personal_on(
    replicas: Replicas,
    url: str,
    name: str | None,
    make_room: Callable[[Record], None],
    shared: Sequence[shared_settings.Change],
) -> None:
    """Nothing changes here until `make_room` has had the relay or folder take the space."""
    _refuse_if_connected(replicas)
    core, keys = replicas.core, replicas.own_keys()
    words = recovery.current(core)
    if words.seed is None:  # it was shown on joining a company space, and cannot consent here
        words = recovery.generate(core)
    first = _first_record(replicas, keys, words, personal=True)
    make_room(first)
    with core.db.write():
        _refuse_if_connected(replicas)
        outside_purges.on_entering(core, first.id)
        replicas.attach(PERSONAL_ID, first.id, keys)
        with replicas.changing(PERSONAL_ID) as replica:
            relay_state.add(replica, url)
            roster_log.add(replica, [first])
            roster_log.consent(replica, words.keys)
            recovery.keep(core, words)
            outbox.share(replica, *shared)
            directory.introduce(replica, name)
            device_file.save_after_commit(core)


def found_shared(replicas: Replicas, name: str) -> int:
    core = replicas.core
    with core.db.write():
        with replicas.reading(PERSONAL_ID) as personal:
            keys, relays = personal.keys, relay_state.addresses(personal)
        if not relays:
            raise NotConnected(
                "A company space needs a relay to start on, and `personal` has none.",
                "Run `hmsync relay add URL --token TOKEN`. A folder holds only `personal`.",
            )
        first = _first_record(replicas, keys, recovery.current(core), personal=False)
        space = core.spaces.create(name, first.id.hex()).id
        replicas.attach(space, first.id, keys)
        with replicas.changing(space) as replica:
            roster_log.add(replica, [first])
            for url in relays:
                relay_state.add(replica, url)
            named: shared_settings.Change = ("space", "name", name.encode())
            outbox.share(replica, named, *(("relay", url, b"1") for url in relays))
            directory.introduce(replica)
            propagation.follow_devices(replicas, replica)
            device_file.save_after_commit(core)
    return space


def _first_record(
    replicas: Replicas, keys: Keys, words: recovery.RecoveryKey, *, personal: bool
) -> Record:
    person = replicas.core.random_bytes(PERSON_BYTES)
    found = records.Found(person, keys.identity, words.identity, personal)
    return records.sign_record(keys.signing, b"", (), found, replicas.now())


def _refuse_if_connected(replicas: Replicas) -> None:
    if replicas.personal_connected:
        raise InvalidInput(
            "This device is already connected.",
            "Use `hmsync relay add` for another relay, or `hmsync invite` for another device.",
        )
