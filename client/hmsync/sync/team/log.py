"""Who did what in a space, read from its signed records and entries.

Events are in the order in which they reached this device. A roster record stands before the first
entry whose author knew of it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from hmsync.model.edits import Edit, edit_id
from hmsync.model.memory import title_of
from hmsync.model.team import LogEvent
from hmsync.model.times import from_micros
from hmsync.storage.restrictions import only_counts
from hmsync.sync.formats import payloads
from hmsync.sync.log import contents
from hmsync.sync.log.contents import Decrypted
from hmsync.sync.replica import Replica
from hmsync.sync.spaces import directory
from hmsync.sync.tables import chunks, entry_log, proposals, restrictions, shared_settings
from hmsync.sync.tables.entry_log import Stored
from hmsync.sync.team.proposals import describe
from hmsync_protocol import records
from hmsync_protocol.records import Record

_SUPERSEDED = {"superseded_by", "superseded_at", "superseded_as"}
_INTERNAL = {"layer", "user", "namespace", "distinct_from"}


class _Deed(NamedTuple):
    action: str
    subject: str = ""
    detail: str = ""
    at: int | None = None


def events(replica: Replica) -> list[LogEvent]:
    """Oldest first."""
    return list(_Log(replica).events())


class _Log:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._membership = replica.roster.membership
        self._people = directory.person_names(replica)
        self._devices = shared_settings.texts(replica, "device")
        self._proposals = {filed.id: filed for filed in proposals.listed(replica)}
        self._told: set[object] = set()  # an adopted edit, say, is in two entries
        self._names: dict[tuple[str, str], str] = {}

    def events(self) -> Iterator[LogEvent]:
        replica, graph, told = self._replica, self._replica.roster.graph, 0
        applied = sum(graph.bit[record.id] for record in self._membership.applied)
        for entry in entry_log.counting(replica):
            known = graph.reach(entry.header.roster)
            for record in graph.among(known & applied & ~told):
                yield from self._of_record(record)
            told |= known
            for chunk in chunks.of_entry(replica, entry.id):
                if chunk.state == "open":
                    for deed in self._deeds(entry, contents.read(replica, entry, chunk.position)):
                        yield self._event(deed, entry.person, entry.header.author, entry.id)
        for record in graph.among(applied & ~told):
            yield from self._of_record(record)

    def _event(self, deed: _Deed, person: str, device: bytes, id: bytes) -> LogEvent:
        return LogEvent(
            at=None if deed.at is None else from_micros(deed.at),
            author=self._name(person),
            action=deed.action,
            subject=deed.subject,
            detail=deed.detail,
            person=person,
            device=device.hex(),
            signed_in=id.hex(),
        )

    def _of_record(self, record: Record) -> Iterator[LogEvent]:
        action = record.action
        signer = action.device.signing if isinstance(action, records.Join) else record.author
        person = self._replica.person_of(signer)
        at = records.time_of(record)
        for deed in self._roster_deeds(record, person):
            if deed.action != "removed" or self._is_new(deed):  # a senior repeats a removal
                yield self._event(
                    deed._replace(at=at and at * 1_000_000), person.hex(), record.author, record.id
                )

    def _roster_deeds(self, record: Record, by: bytes) -> Iterator[_Deed]:
        match action := record.action:
            case records.Found():
                yield _Deed("created the space", by.hex())
            case records.Invite() if action.person != by:
                whom = f"{self._name(action.person.hex())}, as {action.role}"
                yield _Deed("invited", action.person.hex(), whom)
            case records.Join() if self._membership.invitations[record.author].for_newcomer:
                role = self._membership.invitations[record.author].terms.role
                yield _Deed("joined", by.hex(), f"as {role}")
            case records.Join() | records.Enrol():
                yield self._about_device("added a device", action.device.signing)
            case records.SetRole():
                change = f"{self._name(action.person.hex())} is now {action.role}"
                yield _Deed("changed a role", action.person.hex(), change)
            case records.HandOver():
                yield _Deed("handed over", action.person.hex(), self._name(action.person.hex()))
            case records.SetRecovery():
                yield _Deed("replaced a recovery key", by.hex())
            case records.Remove():
                for person in action.people:
                    did = "left" if person == by else "removed"
                    yield _Deed(did, person.hex(), self._name(person.hex()))
                for member in filter(None, map(self._membership.members.get, action.keys)):
                    if member.kind == "device" and member.removed_by == record.id:
                        yield self._about_device("removed a device", member.identity.signing)

    def _deeds(self, entry: Stored, chunk: Decrypted) -> Iterator[_Deed]:
        replica, memory = self._replica, chunk.memory or ""
        match made := chunk.payload:
            case payloads.Changes() if not replica.core.ledger.is_purged(replica.space, memory):
                for edit, body in restrictions.permitted(replica, entry, memory, chunk.edits):
                    if not only_counts(edit) and self._is_new(edit_id(body)):
                        yield self._of_edit(edit)
            case payloads.Propose() if memory in self._proposals and self._is_new(memory):
                yield _Deed("proposed", memory, self._proposal(memory), made.at)
            case payloads.Decide() if filed := self._proposals.get(made.proposal):
                by = entry.person, None, entry.sequence, entry.role == "admin"
                decision = proposals.Decision(made.verdict, *by)
                if proposals.counts(replica, filed, decision):
                    did = {"accepted": "approved", "withdrawn": "withdrew"}.get(made.verdict)
                    detail = f"{self._proposal(filed.id)} (from {self._name(filed.person)})"
                    yield _Deed(did or made.verdict, made.memory or filed.id, detail, made.at)
            case payloads.Restrict() if entry.role == "admin" and made.memory:
                did, id = "locked" if made.on else "unlocked", made.memory.hex()
                yield _Deed(did, id, self._title(id), made.at)
            case payloads.Restrict() if entry.role == "admin":
                yield _Deed(f"turned review {'on' if made.on else 'off'}", at=made.at)
            case payloads.Purge():
                ids = (id.hex() for id in made.memories)
                gone = (id for id in ids if replica.core.ledger.is_purged(replica.space, id))
                yield from (_Deed("purged", id) for id in gone if self._is_new(("purged", id)))
            case payloads.Announce():
                yield _Deed("announced", "", title_of(made.message), made.at * 1_000_000)
            case payloads.Note() if made.topic in ("person", "device"):
                yield from self._of_name(entry, made)

    def _of_edit(self, edit: Edit) -> _Deed:
        fields = edit.fields
        title = title_of(fields["text"]) if "text" in fields else self._title(edit.memory)
        if edit.creates:
            action = "added"
        elif "forgotten" in fields and "text" not in fields:
            action = "forgot" if fields["forgotten"] else "restored"
        elif fields.keys() & _SUPERSEDED:
            action = "replaced" if fields.get("superseded_by") else "restored"
        else:
            changed = sorted({*fields, *edit.added, *edit.removed} - _INTERNAL)
            ends = changed == ["valid_until"] and fields["valid_until"] is not None
            action = "invalidated" if ends else "changed"
            title = title if ends else f"{', '.join(changed)}: {title}"
        return _Deed(action, edit.memory, title, edit.time)

    def _of_name(self, entry: Stored, note: payloads.Note) -> Iterator[_Deed]:
        if entry.role == "admin" or note.name in (entry.person, entry.header.author.hex()):
            new = title_of(note.value.decode(errors="replace"))
            old = self._names.get((note.topic, note.name), new)
            self._names[note.topic, note.name] = new
            if old != new:
                yield _Deed("renamed", note.name, f"{old} to {new}")

    def _about_device(self, action: str, key: bytes) -> _Deed:
        owner = self._name(self._replica.person_of(key).hex())
        return _Deed(action, key.hex(), f"{self._devices.get(key.hex(), 'a device')} of {owner}")

    def _proposal(self, id: str) -> str:
        found = describe(self._replica, self._proposals[id])
        verb = "" if found.action == "add" else f"to {found.action}: "
        return verb + title_of(found.text) if found.text else "(erased)"

    def _title(self, memory: str) -> str:
        state = self._replica.core.ledger.state(self._replica.space, memory)
        return state.title or title_of(state.text) if state else ""

    def _name(self, person: str) -> str:
        return self._people.get(person, f"member ({person[:8]})")

    def _is_new(self, thing: object) -> bool:
        is_new = thing not in self._told
        self._told.add(thing)
        return is_new
