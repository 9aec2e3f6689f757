"""Taking a space off this device."""

from hmsync.storage import local_values, outgoing
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import recovery
from hmsync.sync.replicas import SEED_BYTES, SEED_NAME, Replicas
from hmsync.sync.spaces import device_file, outside_purges, propagation
from hmsync.sync.tables import space_state, vector_sync


def drop(replicas: Replicas, space: int) -> None:
    """A company space goes with its memories. `personal` keeps them, as if never connected."""
    core = replicas.core
    with core.ledger.batch() as sql:
        with replicas.reading(space) as replica:
            person = replica.roster.membership.people.get(replica.person)
            if not person or person.removed_by:
                propagation.note_departure(replica)
            if replica.personal:
                outside_purges.on_leaving(replica)
        space_state.detach(sql, space)
        local_values.delete(sql, vector_sync.mark_name(space))
        if space == PERSONAL_ID:
            outgoing.start_again(sql, space)
            local_values.put(sql, SEED_NAME, core.random_bytes(SEED_BYTES))
            recovery.keep(core, recovery.generate(core))
        else:
            core.eraser.drop_space(space)
        device_file.save_after_commit(core)
    core.eraser.secure_vacuum()
