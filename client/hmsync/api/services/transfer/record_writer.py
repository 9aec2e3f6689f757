"""Stores records from other products. A memory's id comes from its key, so none is added twice."""

from typing import Any, cast

import apsw
import msgspec
from msgspec.structs import asdict

from hmsync.api.services.transfer.destination import PURGED, Destination, Outcome
from hmsync.api.services.transfer.note_places import NotePlaces
from hmsync.api.services.transfer.records import NOTE_NAME, Record, RulesEnd, Skipped, shaped
from hmsync.api.services.transfer.rule_sources import RuleSources
from hmsync.lifecycle.skills import FAILED, SUCCEEDED
from hmsync.lifecycle.strength import RECALLED
from hmsync.model import checks, ids
from hmsync.model.drafts import Draft
from hmsync.model.edits import Edit, Fields, Members, encode_edit
from hmsync.model.kinds import BUILT_IN_KINDS, META_KINDS, layer_of
from hmsync.model.memory import PERSONAL
from hmsync.model.team import PERSONAL_TAG
from hmsync.model.times import to_micros
from hmsync.recall.importance import detect_importance
from hmsync.storage import edit_rows
from hmsync.storage.fold import Signed

_COUNT_MAX = 2**40
_DRAFT_FIELDS = ("text", "title", "importance", "pinned", "session", "speaker", "at", "valid_until")


class RecordWriter:
    def __init__(self, destination: Destination) -> None:
        self._to = destination
        self._core = destination.core
        self._space = destination.space or self._core.spaces.named(PERSONAL)
        self._kinds = {*BUILT_IN_KINDS, *META_KINDS, *self._core.settings.kinds}
        self._places = NotePlaces(self._core, self._space, destination.scope)
        self.rules = RuleSources(self._core, self._space, destination.scope)
        self._nameless: dict[str, str] = {}  # the keys of notes that are stored under another

    def write(self, connection: apsw.Connection, record: Record, source: str) -> Outcome:
        if record.nameless_key:
            self._take_over_nameless(connection, record, record.nameless_key)
        id_ = self._id(record.key)
        if known := self._known_before(connection, id_, record):
            return known
        earlier = edit_rows.of(connection, self._space.id, id_)
        if any("text" in signed.edit.fields for signed in earlier):
            outcome = self._catch_up(connection, id_, record, source, earlier)
        else:
            outcome = self._add(connection, id_, record, source, first=not earlier)
        if self._to.rehearsal or isinstance(outcome, Skipped):
            return outcome
        if record.place:
            self._places.put(connection, record.place, id_)
        if record.replaces and outcome == "added":
            self._replace(connection, self._id(record.replaces), id_, record)
        return outcome

    def end_rules(self, connection: apsw.Connection, end: RulesEnd) -> int:
        present, former = [self._id(key) for key in end.keys], list[str]()
        for note in end.as_notes:
            former += map(self._id, filter(None, (note.key, note.nameless_key)))
            former += self._places.get(connection, note.place) if note.place else ()
        gone = self.rules.gone(connection, end, present, former)
        if not self._to.rehearsal:
            self.rules.retire(connection, end, present, gone)
        return len(gone)

    def _known_before(
        self, connection: apsw.Connection, id_: str, record: Record
    ) -> Outcome | None:
        """For a rule that is back in its file, or whose note is gone; or a row of a purged note."""
        if record.is_from_rules and self.rules.has_left(id_):
            if not self._to.rehearsal:
                self.rules.bring_back(id_)
            return "updated"
        notes = [self._id(key) for key in record.former_keys]
        if self._to.any_purged(connection, self._space, notes):
            return PURGED
        if not record.is_from_rules:
            return None  # A table that came as one note may be forgotten just to get its rows.
        states = (self._core.ledger.state(self._space.id, note) for note in notes)
        return "already_present" if any(s and s.forgotten_at for s in states) else None

    def _take_over_nameless(self, connection: apsw.Connection, record: Record, key: str) -> None:
        """A note that was stored without its name goes to the first file that has it."""
        id_, ledger = self._id(key), self._core.ledger
        state = ledger.state(self._space.id, id_)
        meta = msgspec.json.decode(state.meta) if state else {}
        if state is None and not ledger.is_purged(self._space.id, id_):
            return
        if meta.get(NOTE_NAME) in (None, record.meta[NOTE_NAME]):
            self._nameless[record.key] = key
        edits = ledger.edits(self._space.id, id_)
        is_retitled = any("title" in edit.fields and not edit.creates for _, edit, _ in edits)
        if state and NOTE_NAME not in meta and not is_retitled and not self._to.rehearsal:
            named = checks.meta_to_json(meta | {NOTE_NAME: record.meta[NOTE_NAME]})
            self._change(connection, id_, {"title": record.title, "meta": named})

    def _add(
        self, connection: apsw.Connection, id_: str, record: Record, source: str, *, first: bool
    ) -> Outcome:
        # A linked project would propose it: the team has the file already, or it is not theirs.
        own = [PERSONAL_TAG] * (record.is_from_rules and self._space.name == PERSONAL)
        members = {
            "tags": tuple(dict.fromkeys([*record.tags, *own])),
            "links": tuple(map(self._id, record.links)),
            "derived_from": tuple(map(self._id, record.sources)),
        }
        if self._to.any_purged(connection, self._space, (id_, *members["derived_from"])):
            return PURGED
        fields = self._fields(record, source)
        if self._to.rehearsal:
            return self._to.rehearsal.add(self._space, id_)
        added = cast(Members, {name: values for name, values in members.items() if values})
        self._core.ledger.write(
            connection, self._space, self._edit(id_, fields, added), first=first
        )
        if counters := _counters(record):
            # The same bytes on every device, so that two imports do not count twice.
            usage = Edit(memory=id_, time=fields.get("at", 0), nonce=b"", counters=counters)
            self._core.ledger.adopt(connection, self._space, [(usage, encode_edit(usage))])
        return "added"

    def _catch_up(
        self,
        connection: apsw.Connection,
        id_: str,
        record: Record,
        source: str,
        earlier: list[Signed],
    ) -> Outcome:
        """Take what the source has changed since, but undo nothing that was decided here."""
        news: dict[str, Any] = {}
        texts = [edit.fields["text"] for _, edit, _ in earlier if "text" in edit.fields]
        if not any(_covers(text, record) for text in texts):
            news["text"] = self._fields(record, source)["text"]
        decided = {name for _, edit, _ in earlier for name in edit.fields}
        news |= {name: value for name, value in self._end(record).items() if name not in decided}
        if not news:
            return "already_present"
        if not self._to.rehearsal:
            self._change(connection, id_, cast(Fields, news))
        return "updated"

    def _fields(self, record: Record, source: str) -> Fields:
        given = {name: getattr(record, name) for name in _DRAFT_FIELDS}
        project = self._to.project or record.project
        # As `parse_draft`, less its checks of labels, which the cleaner has mended.
        shaped(given | {"tags": record.tags, "project": project}, Draft)
        checks.check_text(record.text)
        checks.check_time("at", record.at)
        checks.check_time("valid_until", record.valid_until)
        kind, meta = record.kind, record.meta
        if kind not in self._kinds:
            kind, meta = "note", meta | {"kind": kind}
        given |= {
            "kind": kind,
            "layer": int(layer_of(kind, self._core.settings.kinds)),
            "project": project,
            "source": source,
            "parent": record.parent and self._id(record.parent),
            "meta": meta and checks.meta_to_json(meta),
            **asdict(self._to.scope),
        }
        fields = {name: value for name, value in given.items() if value and name != "valid_until"}
        if record.importance is not None:
            fields["importance"] = record.importance
        elif record.speaker != "assistant":  # A model calls much important that is not.
            fields["importance"] = detect_importance(record.text, kind)
        if record.at:
            fields["at"] = to_micros(record.at)
        return cast(Fields, fields | self._end(record))

    def _end(self, record: Record) -> dict[str, Any]:
        """The fields that say that a memory no longer holds."""
        end: dict[str, Any] = {"forgotten": True} if record.forgotten else {}
        until = record.valid_until and to_micros(record.valid_until)
        if record.superseded_by and record.superseded_by != record.key:
            return end | {"superseded_by": self._id(record.superseded_by), "superseded_at": until}
        return end | {"valid_until": until} if record.valid_until else end

    def _replace(self, connection: apsw.Connection, old: str, new: str, record: Record) -> None:
        """An edit may come before the memory that it changes, so the order of lines is free."""
        if old != new and not self._to.any_purged(connection, self._space, [old]):
            at = to_micros(record.at) if record.at else self._core.now()
            self._change(connection, old, {"superseded_by": new, "superseded_at": at})

    def _change(self, connection: apsw.Connection, id_: str, fields: Fields) -> None:
        self._core.ledger.write(connection, self._space, self._edit(id_, fields, {}))

    def _edit(self, id_: str, fields: Fields, added: Members) -> Edit:
        nonce = self._core.random_bytes(8)
        return Edit(memory=id_, time=self._core.now(), nonce=nonce, fields=fields, added=added)

    def _id(self, key: str) -> str:
        key = self._nameless.get(key, key)
        return self._to.living_id(self._space, ids.keyed_id(self._space.salt, self._to.scope, key))


def _covers(text: str, record: Record) -> bool:
    """An older copy of a chat may hold only the start of a reply."""
    if record.kind == "exchange" and text.startswith(record.text):
        return True
    return text.split() == record.text.split()


def _counters(record: Record) -> dict[str, int]:
    counts = {RECALLED: record.recalls, SUCCEEDED: record.successes, FAILED: record.failures}
    return {name: min(count, _COUNT_MAX) for name, count in counts.items() if count > 0}
