"""Taking a space off this device."""

from hmsync.storage import local_values
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import carriage, lifeline, notes, recovery
from hmsync.sync.keys import Keys
from hmsync.sync.replicas import SEED_BYTES, SEED_NAME, Replicas


def drop(replicas: Replicas, space: int) -> None:
    """A shared space goes with its memories. `personal` keeps them, as if never connected."""
    core = replicas.core
    with core.ledger.batch() as sql:
        with replicas.reading(space) as replica:
            personal = None if replica.personal else replica.load_personal()
            if personal and personal.can_write:
                notes.write(personal, ("membership", replica.id.hex(), b""))
        replicas.detach(space)
        local_values.delete(sql, carriage.mark_name(space))
        if space == PERSONAL_ID:
            core.ledger.start_again(space)
            local_values.put(sql, SEED_NAME, core.random_bytes(SEED_BYTES))
            seed = core.random_bytes(recovery.SEED_BYTES)
            recovery.keep(core, recovery.RecoveryKey(Keys(seed).identity, seed, seen=False))
        else:
            core.ledger.drop_space(space)
        lifeline.save_after_commit(core)
    core.ledger.scrub()
