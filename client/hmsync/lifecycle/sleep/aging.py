"""Plans the steps that time and use bring about: archiving, expiry and promotion."""

from collections.abc import Iterator
from typing import Any

import apsw

from hmsync.lifecycle.index import PRESET_CHANGED, write_strengths
from hmsync.lifecycle.pacing import in_short_writes
from hmsync.lifecycle.sleep.snapshots import Snapshot, select_snapshots
from hmsync.lifecycle.sleep.steps import Patch, Step, ever_set, promoting, step_on
from hmsync.lifecycle.strength import FOLDED_TAG, RECALLED
from hmsync.model.filters import Scope
from hmsync.model.statements import UNCONFIRMED_TAG
from hmsync.model.times import MICROS_MIN, MICROS_PER_DAY
from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef
from hmsync.storage.spaces import PERSONAL_ID

DAYS_USED_TO_PROMOTE = 5


def archiving_steps(core: Core, scope: Scope, since: int | None, now: int) -> list[Step]:
    """A record of what has faded since the last sleep. Fading itself writes nothing."""
    return [
        Step(
            action="archived",
            space=memory.space,
            memory=memory.id,
            title=memory.title,
            reason="it has faded",
            undo=(Patch(memory.id, counters={RECALLED: 1}),),
        )
        for memory in _faded(core, scope, MICROS_MIN if since is None else since, now)
    ]


def expiry_steps(core: Core, scope: Scope, days: int, now: int) -> list[Step]:
    """Forget what has long been in the archive, unless something else would go with it."""
    return [
        step_on(
            memory,
            "forgotten",
            f"it was in the archive for {days} days",
            Patch(memory.id, {"forgotten": True}),
            Patch(memory.id, {"forgotten": False}, counters={RECALLED: 1}),
        )
        for memory in _faded(core, scope, MICROS_MIN, now - days * MICROS_PER_DAY)
        if memory.mine
        and not (memory.has_children or memory.is_record or _is_a_source(core, memory))
        if core.writer.state(memory.place).updated_at <= now - days * MICROS_PER_DAY
    ]


def promotion_steps(core: Core, scope: Scope) -> list[Step]:
    """Make a fact of each note that this device's searches have used on several days."""
    query = (
        "SELECT m.row FROM recalls AS r CROSS JOIN memories AS m USING (row)"
        " WHERE r.days_used >= ? AND m.kind = 'note' AND m.namespace = ? AND m.user = ?"
    )
    used = select_snapshots(core, query, DAYS_USED_TO_PROMOTE, scope.namespace, scope.user)
    return [
        promoting(memory, "fact", f"it was used on {DAYS_USED_TO_PROMOTE} days")
        for memory in used
        if memory.live and memory.mine and not (memory.unconfirmed or memory.is_record)
        if not ever_set(core.ledger.edits(memory.space, memory.id), "kind")
    ]


def keeping_step(id: str, title: str) -> Step:
    """A record that a working item became an episode."""
    return Step(
        action="promoted",
        space=PERSONAL_ID,
        memory=id,
        title=title,
        reason="its session had ended",
        undo=(Patch(id, {"forgotten": True}),),
    )


def apply_preset(core: Core) -> None:
    """Work every strength out again, if the preset has changed."""
    with core.db.read() as connection:
        if not local_values.get(connection, PRESET_CHANGED, bool):
            return
        memories: list[Any] = connection.execute("SELECT row, space, id FROM memories").fetchall()

    def restrengthen(connection: apsw.Connection, memory: tuple[int, int, str]) -> None:
        row, space, id = memory
        if state := core.ledger.state(space, id):
            write_strengths(connection, {row: state})

    in_short_writes(core, memories, restrengthen)
    with core.db.write() as connection:
        local_values.delete(connection, PRESET_CHANGED)


def involves_no_one_else(core: Core, place: MemoryRef) -> bool:
    """Whether no other member wrote or forgot it. Their `forget` must never become our purge."""
    edits = core.ledger.edits(place.space, place.id)
    involved = {s.author for s in edits if s.edit.creates or s.edit.fields.get("forgotten")}
    return place.space == PERSONAL_ID or involved == {core.spaces.get(place.space).me}


def _faded(core: Core, scope: Scope, after: int, until: int) -> Iterator[Snapshot]:
    query = (
        "SELECT row FROM memories WHERE namespace = ? AND user = ?"
        " AND fades_at > ? AND fades_at <= ?"
    )
    faded = select_snapshots(core, query, scope.namespace, scope.user, after, until)
    return (memory for memory in faded if memory.live)


def _is_a_source(core: Core, memory: Snapshot) -> bool:
    with core.db.read() as connection:
        query = (
            "SELECT 1 FROM members CROSS JOIN memories USING (row) WHERE name = 'derived_from'"
            " AND value = ? AND layer != 6 AND forgotten_at IS NULL AND row NOT IN"
            " (SELECT row FROM members WHERE name = 'tags' AND value IN (?, ?)) LIMIT 1"
        )
        return bool(connection.execute(query, (memory.id, FOLDED_TAG, UNCONFIRMED_TAG)).get)
