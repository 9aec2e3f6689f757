"""Giving a copy of a device keys of its own, so that either one can be removed alone."""

from hmsync.storage import local_values, vacuum
from hmsync.sync import status
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import roster_log
from hmsync.sync.replica import FORMER_SEEDS, Replica
from hmsync.sync.replicas import SEED_BYTES, SEED_NAME, Replicas
from hmsync.sync.spaces import device_file
from hmsync.sync.tables import relay_state, space_state
from hmsync_protocol import records


def renew(replicas: Replicas, words: Keys) -> bytes | None:
    """Enrols new keys in every space, offline. Returns the original's id, if it is in any.

    The words and the old keys both sign, as either may have been put out since the copy was made.
    The old keys are kept for now, to open the space keys that have been wrapped to them since.
    """
    core, original = replicas.core, None
    with core.db.write() as sql:
        new = replicas.keys_from(core.random_bytes(SEED_BYTES))
        former = local_values.get(sql, FORMER_SEEDS, list[bytes]) or []
        for space in replicas.connected().values():
            with replicas.changing(space) as replica:
                if not replica.active:
                    continue
                for signer in (words, replica.keys):
                    if signer.public in replica.roster.current:
                        roster_log.append(replica, records.Enrol(new.identity), signer)
                former.append(replica.keys.seed)
                original, replica.keys = original or replica.keys.public, new
                replicas.attach(space, replica.id, new)
        local_values.put(sql, FORMER_SEEDS, list(dict.fromkeys(former)))
        local_values.put(sql, SEED_NAME, new.seed)
        device_file.save_after_commit(core)
    return original


def drop_former_keys(replicas: Replicas) -> None:
    """Once every space has been read, or whoever took this device could pass for its original."""
    with replicas.core.db.read() as sql:
        if not local_values.get(sql, FORMER_SEEDS, list[bytes]):
            return
    with replicas.core.db.write() as sql:
        if not any(replicas.read_each(_needs_former_keys)):
            local_values.delete(sql, FORMER_SEEDS)
            vacuum.mark_due(sql)


def _needs_former_keys(replica: Replica) -> bool:
    if replica.roster.removed_by(replica.keys.public):
        return False
    return (
        replica.keys.seed in replica.former_seeds
        or space_state.needs_maintenance(replica.sql, replica.space)  # it may lead to other spaces
        or bool(status.why_unread(replica))
        # A relay gets the new keys' record only once its own records have been read.
        or any(relay_state.lacks_records(replica, link.id) for link in relay_state.of(replica))
    )
