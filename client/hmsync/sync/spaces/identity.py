"""Giving a copy of a device keys of its own, so that either one can be removed alone."""

from hmsync.storage import local_values
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import roster_log
from hmsync.sync.replica import FORMER_SEEDS
from hmsync.sync.replicas import SEED_BYTES, SEED_NAME, Replicas
from hmsync.sync.spaces import device_file
from hmsync_protocol import records


def renew(replicas: Replicas, words: Keys) -> bytes | None:
    """Enrols new keys in every space, offline. Returns the original's id, if it is in any.

    The words and the old keys both sign, as either may have been put out since the copy was made.
    The old keys are kept, to open the space keys that have been wrapped to them since.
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
