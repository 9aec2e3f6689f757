"""hm-arch's store: an index of memories, with episodes, triples and skills in other tables."""

import json
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import apsw
import msgspec

from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers.database import Row, rows, tables
from hmsync.transfer.records import FORGOTTEN, Item, Reading, Record, Skipped, key_of, shaped
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded, json_values
from hmsync.transfer.times import parse_time

T = TypeVar("T")

TABLES = frozenset({"memory_index", "episodes", "semantics"})
EXPORT_FORMAT = "hm-arch-memory-export"

_KINDS = {"decision": "decision", "error": "error", "task": "task"}
_INTERNAL_METADATA = ("hm_arch_strength", "source_l2_memory_id")
# hm-arch splits a sentence at any verb that it knows, so a long subject is a clause cut in error.
_SUBJECT_WORDS_MAX = 4


class _Index(msgspec.Struct):
    id: str
    created_at: str
    layer: int = 2
    updated_at: str | None = None
    importance: float | None = None
    access_count: int = 0
    status: str = "active"
    superseded_by: str | None = None
    tags: Any = None
    metadata: Any = None
    provenance_agent: str | None = None
    provenance_project: str | None = None
    provenance_session: str | None = None
    memory_type: str | None = None


class _Episode(msgspec.Struct):
    content: str
    event_type: str | None = None


class _Triple(msgspec.Struct):
    entity: str
    relation: str
    value: str
    version: int = 1
    confidence: float = 1.0
    source_episodes: Any = None


class _Skill(msgspec.Struct):
    id: str
    name: str
    description: str = ""
    code: str = ""
    usage_count: int = 0
    last_used_at: str | None = None
    success_rate: float | None = None
    average_duration_ms: float | None = None


def read(connection: apsw.Connection, reading: Reading) -> Iterator[Item]:
    for table in ("episodes", "semantics"):
        connection.execute(f"CREATE INDEX IF NOT EXISTS hmsync_{table} ON {table} (memory_id)")
    for row in rows(connection, "FROM memory_index ORDER BY layer = 3, created_at"):
        yield from guarded(partial(_memory, connection, row), None, f"Memory {row.get('id')}")
    if {"skills", "meta_memory"} <= tables(connection):
        for row in rows(connection, "FROM skills"):
            yield from guarded(partial(_skill, connection, row), None, f"Skill {row.get('name')}")


def read_export(source: Source, reading: Reading) -> Iterator[Item]:
    """The JSON export holds the same tables, so it is read through a temporary database."""
    columns = {
        "memory_index": _Index.__struct_fields__,
        "episodes": ("memory_id", *_Episode.__struct_fields__),
        "semantics": ("memory_id", *_Triple.__struct_fields__),
        "skills": _Skill.__struct_fields__,
        "meta_memory": ("key", "value"),
    }
    with closing(apsw.Connection("")) as connection, connection:
        for table, names in columns.items():
            connection.execute(f"CREATE TABLE {table} ({', '.join(names)})")
        connection.execute("CREATE INDEX by_id ON memory_index (id)")
        for path, line, value in json_values(source, *(f"tables.{table}.*" for table in columns)):
            table = path.split(".")[1]
            try:
                cells = [_cell(shaped(value, Row).get(name)) for name in columns[table]]
            except Unreadable as error:
                raise Unreadable(error.cause, line) from None
            connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", cells)
        yield from read(connection, reading)


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _memory(connection: apsw.Connection, row: Row) -> Iterator[Item]:
    index = shaped(row, _Index)
    if index.status == "deleted":
        yield FORGOTTEN
    elif triple := next(rows(connection, "FROM semantics WHERE memory_id = ?", index.id), None):
        yield _derived(connection, index, shaped(triple, _Triple))
    elif found := next(rows(connection, "FROM episodes WHERE memory_id = ?", index.id), None):
        episode = shaped(found, _Episode)
        kind = _KINDS.get(episode.event_type or index.memory_type or "", "note")
        yield _record(index, episode.content, kind)
    else:
        raise Unreadable("The database has no text for it. Check the file with hm-arch.")


def _derived(connection: apsw.Connection, index: _Index, triple: _Triple) -> Item:
    episodes = [
        shaped(row, _Index)
        for id_ in _json(triple.source_episodes, list[str]) or []
        for row in rows(connection, "FROM memory_index WHERE id = ?", id_)
    ]
    kept = [episode for episode in episodes if episode.status not in ("deleted", "deletable")]
    if episodes and not kept:
        return Skipped("drawn only from what the source had forgotten")
    is_corrected = index.superseded_by or triple.version > 1
    if kept and not is_corrected and len(triple.entity.split()) > _SUBJECT_WORDS_MAX:
        return Skipped("garbled hm-arch triple, whose sentence is imported whole")
    kind = "preference" if triple.relation in ("prefers", "likes", "dislikes") else "fact"
    record = _record(index, f"{triple.entity} {triple.relation} {triple.value}", kind)
    record.meta |= {"version": triple.version, "confidence": triple.confidence}
    record.sources = [key_of("hm-arch", episode.id) for episode in kept]
    if kept:
        # The triple's own time is that of the consolidation.
        record.at = parse_time(min(episode.created_at for episode in kept))
    return record


def _record(index: _Index, text: str, kind: str) -> Record:
    metadata = _json(index.metadata, dict[str, Any]) or {}
    meta = {name: value for name, value in metadata.items() if name not in _INTERNAL_METADATA}
    tags = _json(index.tags, list[str]) or []
    if isinstance(meta.get("tags"), list):
        tags += map(str, meta.pop("tags"))
    if index.provenance_agent:
        meta["agent"] = index.provenance_agent
    if index.status == "archived":
        meta["archived"] = True
    return Record(
        key=key_of("hm-arch", index.id),
        text=text,
        kind=kind,
        importance=index.importance,
        tags=tags,
        project=index.provenance_project,
        session=index.provenance_session,
        at=parse_time(index.created_at),
        meta=meta,
        superseded_by=index.superseded_by and key_of("hm-arch", index.superseded_by),
        valid_until=parse_time(index.updated_at) if index.status == "superseded" else None,
        forgotten=index.status == "deletable",
        recalls=index.access_count,
    )


def _skill(connection: apsw.Connection, row: Row) -> Iterator[Item]:
    skill = shaped(row, _Skill)
    counted = rows(
        connection, "FROM meta_memory WHERE key = ?", f"hm_arch.l5.result_count.{skill.id}"
    )
    results = shaped(next(counted, {}).get("value", 0), int)
    successes = round(results * (skill.success_rate or 0))
    yield Record(
        key=key_of("hm-arch", skill.id),
        text="\n\n".join(filter(None, [skill.name, skill.description, skill.code])),
        title=skill.name,
        kind="skill",
        at=parse_time(skill.last_used_at),
        meta={
            "success_rate": skill.success_rate,
            "average_duration_ms": skill.average_duration_ms,
            "results": results,
        },
        recalls=skill.usage_count,
        successes=successes,
        failures=results - successes,
    )


def _json(cell: Any, shape: type[T]) -> T | None:
    try:
        return shaped(json.loads(cell), shape) if cell else None
    except (ValueError, TypeError, RecursionError):
        raise Unreadable("One of its columns is not JSON. Check the file with hm-arch.") from None
