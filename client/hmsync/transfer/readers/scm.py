"""SCM's export: concepts and their relations, with the raw messages in a separate history."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import msgspec

from hmsync.transfer.readers.scm_history import whole_messages
from hmsync.transfer.records import FORGOTTEN, Item, Reading, Record, Skipped, key_of, shaped
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded, json_values
from hmsync.transfer.times import parse_time

EXPORT_FORMATS = ("scm-user-export-v1", "scm-lifecycle-export-v2")
# For a file whose keys were reordered, so that its label lies far in.
TELLING_KEYS = ({"concepts", "counts"}, {"memory.concepts"}, {"memory.sleep_history"})

_KINDS = {"person": "person", "preference": "preference", "event": "note"}
_PATTERN_SOURCES_MAX = 20


class _Tags(msgspec.Struct):
    internal: bool = msgspec.field(default=False, name="_internal")
    is_pattern: bool = msgspec.field(default=False, name="_schema")
    schema_type: str | None = None
    entities: list[str] = []
    original_description: str | None = None
    superseded_by: str | None = None
    session_id: str | None = None
    source: str | None = None


class _Importance(msgspec.Struct):
    task_relevance: float | None = None


class _Concept(msgspec.Struct):
    id: str
    description: str
    type: str = "fact"
    state: str = "active"
    importance: _Importance = msgspec.field(default_factory=_Importance)
    created_at: str | float | None = None
    access_count: int = 0
    version_parent: str | None = None
    valid_to: str | float | None = None
    is_current_version: bool = True
    context_tags: _Tags = msgspec.field(default_factory=_Tags)

    @property
    def text(self) -> str:
        return self.context_tags.original_description or self.description

    @property
    def is_users(self) -> bool:
        tags = self.context_tags
        return not (tags.internal or tags.is_pattern or self.state == "suppressed")


class _Relation(msgspec.Struct):
    subject_id: str
    object_id: str


def read(source: Source, reading: Reading) -> Iterator[Item]:
    """Concepts refer to each other in any order, so they are held, without their embeddings."""
    export = _Export(reading)
    # A user's export wraps the one that the engine makes.
    parts = ("concepts.*", "relations.*", "runtime.user_history.*")
    for path, line, value in json_values(source, *parts, *(f"memory.{part}" for part in parts)):
        yield from guarded(partial(export.gather, path, line, value), line)
    yield from export.items()


class _Export:
    def __init__(self, reading: Reading) -> None:
        self._dates = reading.dates
        self._concepts: dict[str, _Concept] = {}
        self._lines: dict[str, int] = {}
        self._related: dict[str, list[str]] = defaultdict(list)
        self._successors: dict[str, str] = {}
        self._history: list[str] = []
        self._whole: dict[str, str | None] = {}

    def gather(self, path: str, line: int, value: Any) -> list[Item]:
        if path.endswith("concepts.*"):
            concept = shaped(value, _Concept)
            self._concepts[concept.id], self._lines[concept.id] = concept, line
            if concept.version_parent:
                self._successors[concept.version_parent] = concept.id
        elif path.endswith("relations.*"):
            relation = shaped(value, _Relation)
            self._related[relation.subject_id].append(relation.object_id)
        else:
            self._history.append(str(value))
        return []

    def items(self) -> Iterator[Item]:
        current = {
            concept.id: concept.text
            for concept in self._concepts.values()
            if concept.is_users and concept.is_current_version
        }
        self._whole = whole_messages(self._history, current)
        # Patterns come last, after the concepts that they are drawn from.
        for concept in sorted(self._concepts.values(), key=lambda c: c.context_tags.is_pattern):
            line = self._lines[concept.id]
            yield from guarded(partial(self._item, concept), line, f"Concept {concept.id}")
        kept = {*self._whole.values(), *(c.text for c in self._concepts.values() if c.is_users)}
        for message in self._history:
            if message not in kept:
                yield Skipped("message in SCM's history that it may have forgotten")

    def _item(self, concept: _Concept) -> Iterator[Item]:
        if concept.context_tags.internal:
            yield Skipped("SCM's note about itself")
        elif concept.state == "suppressed":
            yield FORGOTTEN
        elif concept.context_tags.is_pattern:
            yield self._pattern(concept)
        elif not self._is_imported(concept.id):
            yield Skipped("fragment of an SCM message that is imported whole")
        else:
            yield self._record(concept)

    def _is_imported(self, id_: str) -> bool:
        concept = self._concepts.get(id_)
        return bool(concept and concept.is_users) and self._whole.get(id_, "") is not None

    def _record(self, concept: _Concept) -> Record:
        tags, whole = concept.context_tags, self._whole.get(concept.id)
        successor = tags.superseded_by or self._successors.get(concept.id)
        at = parse_time(concept.created_at, self._dates)
        valid_until = parse_time(concept.valid_to, self._dates)
        relevance = concept.importance.task_relevance
        return Record(
            key=key_of("scm", concept.id),
            text=whole or concept.text,
            line=self._lines[concept.id],
            # SCM's type describes the fragment, not the message.
            kind="fact" if whole else _KINDS.get(concept.type, "fact"),
            importance=relevance and min(max(relevance, 0.0), 1.0),
            session=tags.session_id,
            speaker=tags.source,
            at=at,
            meta={"scm_type": concept.type},
            links=[key_of("scm", i) for i in self._related[concept.id] if self._is_imported(i)],
            superseded_by=successor and key_of("scm", successor),
            valid_until=valid_until or (None if concept.is_current_version else at),
            # SCM archives what it replaces, and also what it lets go.
            forgotten=concept.state == "archived" and concept.is_current_version,
            recalls=concept.access_count,
        )

    def _pattern(self, pattern: _Concept) -> Item:
        names = [name.lower() for name in pattern.context_tags.entities]
        evidence = [
            concept
            for concept in self._concepts.values()
            if self._is_imported(concept.id)
            and all(name in (self._whole.get(concept.id) or concept.text).lower() for name in names)
        ]
        if not evidence:
            return Skipped("drawn only from what the source had forgotten")
        if pattern.context_tags.schema_type == "temporal_cadence":
            times = [at for c in evidence if (at := parse_time(c.created_at, self._dates))]
            if not times or max(times) - min(times) < timedelta(days=1):
                return Skipped("rhythm that SCM claims for notes of a single day")
        record = self._record(pattern)
        record.kind = "pattern"
        record.meta = {"scm_type": pattern.context_tags.schema_type, "derived": True}
        if names:
            record.sources = [key_of("scm", c.id) for c in evidence[:_PATTERN_SOURCES_MAX]]
        return record
