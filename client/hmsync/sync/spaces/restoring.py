"""Bringing back what its creator purged, for the others who had contributed to it.

The purge itself stands, as every device and relay obeys it. What comes back is a copy under a new
id, which is the same whoever makes it. That is an ordinary memory, also to older versions.
"""

import hashlib
from typing import Any

from hmsync.model.edits import Edit, Fields, edit_id
from hmsync.model.limits import TEXT_BYTES_MAX
from hmsync.model.memory import title_of
from hmsync.model.state import State
from hmsync.model.sync_reports import PurgedMemory
from hmsync.model.times import from_micros
from hmsync.storage.fold import POINTERS, Signed, fold
from hmsync.sync.log import contents, purges
from hmsync.sync.replica import Replica
from hmsync.sync.spaces import directory
from hmsync.sync.tables import chunks, purge_log

_MEMBERS = ("links", "derived_from", "distinct_from")


def restorable(replica: Replica) -> list[PurgedMemory]:
    """Those that this person contributed to, less any that would come back with its source."""
    me, ledger, found = replica.person.hex(), replica.core.ledger, []
    names, in_grace = directory.person_names(replica), purge_log.in_grace(replica)
    for memory, since in in_grace.items() if replica.can_write else ():
        copy = _id_of_copy(memory)
        if ledger.state(replica.space, copy) or ledger.is_purged(replica.space, copy):
            continue
        if me not in purges.contributors(replica, memory):
            continue
        if purges.is_by_creators(replica, memory) and (states := _family(replica, memory)):
            by = sorted(names.get(p, p) for p, role in purge_log.purges_of(replica, memory) if role)
            first = next(iter(states.values()))
            until = from_micros((since + purge_log.GRACE_SECONDS) * 1_000_000) if since else None
            title = first.title or title_of(first.text)
            found.append(PurgedMemory(memory, replica.name, by[0], title, len(states) - 1, until))
    return found


def restore(replica: Replica, memory: str) -> str:
    """Copies it, and what derived from it, in this person's name. Returns the first copy's id."""
    core, states = replica.core, _family(replica, memory)
    copies = {id: _id_of_copy(id) for id in states}
    for id, state in states.items():
        if not core.ledger.state(replica.space, copies[id]):
            edit = _creation(state, copies, core.now(), core.random_bytes(8))
            core.ledger.write(replica.sql, core.spaces.get(replica.space), edit, first=True)
    return next(iter(copies.values()))


def _id_of_copy(memory: str) -> str:
    return hashlib.sha256(b"hmsync restored 1\0" + bytes.fromhex(memory)).hexdigest()[:32]


def _family(replica: Replica, memory: str) -> dict[str, State]:
    """The last states of the memory and of all that it alone has taken with it."""
    ledger, states = replica.core.ledger, {}
    derived = {chunk.memory or memory for chunk in chunks.deriving_from(replica, memory)} - {memory}
    family = [memory, *sorted(id for id in derived if ledger.is_purged(replica.space, id))]
    for id in family:
        state = _last_state(replica, id, family)
        if state and not ledger.is_purged(replica.space, _id_of_copy(id)):
            states[id] = state
    return states


def _last_state(replica: Replica, memory: str, family: list[str]) -> State | None:
    edits = {}
    for chunk in chunks.of_memory(replica, memory):
        others = (id for id in chunks.sources(replica, chunk) if id not in family)
        if (
            chunk.counts
            and chunk.state == "open"
            and not any(purges.direct_state(replica, id) for id in others)
        ):
            for edit, body in contents.read_permitted(replica, chunk).edits:
                edits[body] = Signed(edit_id(body), edit, chunk.person)
    return fold(edits.values())


def _creation(state: State, copies: dict[str, str], now: int, nonce: bytes) -> Edit:
    fields: Any = {name: getattr(state, name, None) for name in Fields.__annotations__}
    fields |= {name: copies.get(fields[name], fields[name]) for name in POINTERS}
    fields["forgotten"] = None if state.forgotten_at is None else True
    rivals = "\n\n".join(state.conflict)
    fields["text"] = rivals if 0 < len(rivals.encode()) <= TEXT_BYTES_MAX else state.text
    added: Any = {n: tuple(copies.get(id, id) for id in getattr(state, n)) for n in _MEMBERS}
    added["tags"] = state.tags
    fields = {name: value for name, value in fields.items() if value not in (None, "")}
    added = {name: values for name, values in added.items() if values}
    return Edit(memory=copies[state.id], time=now, nonce=nonce, fields=fields, added=added)
