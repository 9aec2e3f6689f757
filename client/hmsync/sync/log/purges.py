"""The rules of purging: which memories are hidden or erased, and what relays must be told.

The answer follows from the entries that count, so it can change when one is held or released.
"""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from hmsync.model.edits import Edit
from hmsync.model.errors import NotAllowed
from hmsync.model.kinds import Layer
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.storage import outgoing
from hmsync.sync import alerts
from hmsync.sync.formats import payloads
from hmsync.sync.log import contents, outbox
from hmsync.sync.log.outbox import Outgoing
from hmsync.sync.replica import Replica
from hmsync.sync.tables import chunks, purge_log, restrictions
from hmsync.sync.tables.chunks import Chunk

_NAMED_MAX = 20


class PurgeState(IntEnum):
    KEPT = 0
    HIDDEN = 1  # gone from the ledger, while its chunks wait for the grace period to end
    ERASED = 2


KEPT, HIDDEN, ERASED = PurgeState
StateOf = Callable[[str], PurgeState]


class Plan(NamedTuple):
    state: PurgeState
    valid: list[Chunk]  # those whose edits make up the memory, if it is kept
    to_erase: list[Chunk]
    to_fetch: list[Chunk]  # erased under a purge that no longer counts


def state_of_purge(purgers: set[str], by_admin: bool, creators: set[str], over: bool) -> PurgeState:
    """People erase their own memories at once. Another's takes an admin, and a grace period.

    With no creator in sight, a writer's claim cannot be checked yet, so it too gets the grace.
    """
    if purgers and creators <= purgers and (creators or by_admin):
        return ERASED
    if by_admin or (purgers and not creators):
        return ERASED if over else HIDDEN
    return KEPT


def direct_state(replica: Replica, memory: str) -> PurgeState:
    """The state by purges of the memory itself. Others' contributions earn a grace period."""
    if not (purges := {each for each in purge_log.purges_of(replica, memory) if each[1]}):
        return KEPT
    purgers, by_admin = {person for person, _ in purges}, any(r == "admin" for _, r in purges)
    over = purge_log.is_grace_over(replica, memory)
    state = state_of_purge(purgers, by_admin, _creators(replica, memory), over)
    return HIDDEN if state is ERASED and not over and contributors(replica, memory) else state


def contributors(replica: Replica, memory: str) -> set[str]:
    """The people who wrote in the memory or in what derives from it, and have not purged it."""
    if replica.personal:
        return set()
    found, purgers = set[str](), _purgers(replica, memory)
    for chunk in (*chunks.of_memory(replica, memory), *chunks.deriving_from(replica, memory)):
        is_new = chunk.counts and chunk.state == "open" and chunk.person not in purgers | found
        if is_new and any(map(_has_words, contents.edits_of(replica, chunk))):
            found.add(chunk.person)
    return found


def is_by_creators(replica: Replica, memory: str) -> bool:
    """Whether its purge is a withdrawal by those who created it, and not an admin's ruling."""
    creators, purges = _creators(replica, memory), purge_log.purges_of(replica, memory)
    admins = {person for person, role in purges if role == "admin"}
    return admins <= creators <= _purgers(replica, memory)


def _has_words(edit: Edit) -> bool:
    """Recalling, pinning or forgetting adds nothing that could be lost.

    Nor does a pattern, which any member's sleep may notice unasked.
    """
    if edit.creates and edit.fields.get("layer") == int(Layer.META):
        return False
    return bool(edit.fields.keys() & {"text", "title", "meta"} or edit.added.get("tags"))


def plan(replica: Replica, memory: str, state_of: StateOf) -> Plan:
    """What is to become of a memory and of each of its chunks. This writes nothing."""
    inherited = {
        chunk: max(map(state_of, chunks.sources(replica, chunk)), default=KEPT)
        for chunk in chunks.of_memory(replica, memory)
    }
    if any(inherited.values()) and restrictions.is_on(replica, memory):
        inherited = dict.fromkeys(inherited, KEPT)  # or purging a source would undo a lock
    # A memory is purged with its source only if each of its creators derived it from one.
    counting = [chunk for chunk in inherited if chunk.counts]
    by_creator = (
        max(inherited[chunk] for chunk in counting if chunk.person == person)
        for person in {chunk.person for chunk in counting if chunk.creates}
    )
    found = Plan(max(state_of(memory), min(by_creator, default=KEPT)), [], [], [])
    # What a person purged of their own is erased even if the memory has another creator. It
    # waits only while contributors may still restore the memory, of which it is the base.
    restorable = state_of(memory) is HIDDEN and is_by_creators(replica, memory)
    purgers = set() if restorable else _purgers(replica, memory)
    for chunk, by_source in inherited.items():
        withdrawn = chunk.person in purgers and chunks.is_named_by_own_person(replica, chunk)
        if withdrawn or ERASED in (found.state, by_source):
            if chunk.state != "erased":
                found.to_erase.append(chunk)
        elif chunk.state == "erased" and found.state is by_source is KEPT:
            found.to_fetch.append(chunk)
        elif chunk.counts and chunk.state == "open" and by_source is KEPT:
            found.valid.append(chunk)
    return found


def may_purge(replica: Replica, memory: str) -> bool:
    if replica.role == "admin":
        return True
    is_own = _creators(replica, memory) <= {replica.person.hex()}
    return is_own and not restrictions.is_on(replica, memory)


def check_may_purge(replica: Replica, memories: list[str]) -> None:
    for memory in memories:
        if not may_purge(replica, memory):
            is_locked = restrictions.is_on(replica, memory)
            why = "locked" if is_locked else "another member's"
            raise NotAllowed(
                f"Memory {memory[:8]} is {why}, and only an admin can purge it.",
                "Ask an admin." if is_locked else "Ask an admin, or forget it without purging.",
            )


def publish(replica: Replica, memories: Iterable[str]) -> None:
    """Purges them in this person's name, if this device may write."""
    ids, most = [bytes.fromhex(memory) for memory in memories], payloads.IDS_PER_PAYLOAD_MAX
    if ids and replica.can_write:
        purges = (payloads.Purge(tuple(ids[at : at + most])) for at in range(0, len(ids), most))
        outbox.publish(replica, map(Outgoing, purges))


def publish_waiting(replica: Replica) -> None:
    """Publishes what was purged here, and that other devices have not been told of."""
    if replica.can_write:
        publish(replica, outgoing.take_purges(replica.sql, replica.space))


def name_derived(replica: Replica, memories: list[str]) -> None:
    """Purges by name what went with its source, or a later device could use its id again."""

    def is_due(memory: str) -> bool:
        purgers, me = _purgers(replica, memory), replica.person.hex()
        return not purgers or (me not in purgers and me in _creators(replica, memory))

    publish(replica, filter(is_due, memories))


def repeat_voided(replica: Replica, memories: list[str]) -> None:
    """Purges again, in this person's name, what was erased here under a purge now held."""
    voided = (memory for memory in memories if _erased_under_a_held_purge(replica, memory))
    publish(replica, (m for m in voided if not direct_state(replica, m) and may_purge(replica, m)))


def report_undone(replica: Replica, now: int) -> None:
    """Tells this person of purges that the command reported as done, and that did not hold."""
    memories, id = purge_log.own_still_shown(replica), b"undone purges " + replica.id
    ids = ", ".join(memory[:SHORT_ID_CHARS] for memory in memories[:_NAMED_MAX])
    more = f" and {len(memories) - _NAMED_MAX:,} more" if len(memories) > _NAMED_MAX else ""
    text = (
        f"Your purge in {replica.name} did not hold for {ids}{more}: another member had created"
        " the same memory, or it had been locked, or your role had changed."
        " An admin can purge it with `hmsync forget ID --purge`."
    )
    if not memories or text not in alerts.recent(replica.core, replica.id, now):
        alerts.withdraw(replica.core, id)
    if memories:
        alerts.add(replica.core, id, replica.id, text, now)


def republish_wrongly_erased(replica: Replica) -> None:
    """Sends a copy of each chunk that relays were told to erase, and that no purge concerns."""
    copies = (_copy(replica, chunk) for chunk in chunks.named_but_not_copied(replica))
    outbox.publish(replica, filter(None, copies))


def _copy(replica: Replica, chunk: Chunk) -> Outgoing | None:
    sources = chunks.sources(replica, chunk)
    hidden = chunk.memory and replica.core.ledger.is_purged(replica.space, chunk.memory)
    if hidden or any(direct_state(replica, source) for source in sources):
        return None
    body = chunks.body(replica, chunk.entry, chunk.position)
    return Outgoing(payloads.Copy(chunk.entry_id, chunk.position, body), chunk.memory, sources)


def _purgers(replica: Replica, memory: str) -> set[str]:
    return {person for person, role in purge_log.purges_of(replica, memory) if role}


def _creators(replica: Replica, memory: str) -> set[str]:
    return {c.person for c in chunks.of_memory(replica, memory) if c.creates and c.counts}


def _erased_under_a_held_purge(replica: Replica, memory: str) -> bool:
    """No creation may be intact, as any writer can add an erased chunk and sign a held purge."""
    if all(role for _, role in purge_log.purges_of(replica, memory)):
        return False
    parts = chunks.of_memory(replica, memory)
    intact = any(part.creates and part.counts and part.state == "open" for part in parts)
    erased = any(part.state == "erased" for part in parts)
    return erased and not intact and replica.core.ledger.is_purged(replica.space, memory)
