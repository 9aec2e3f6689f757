"""Tells formats apart by their content, and hands a file to its reader."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any, NamedTuple

import ijson

from hmsync.model.rules_files import RULES_FILE_BYTES_MAX, is_rules_file
from hmsync.transcripts.hosts import READERS, reader_for, specstory
from hmsync.transcripts.reader import Reader
from hmsync.transfer import backup_file, limits, streams
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers import (
    chatgpt,
    claude_ai,
    database,
    hm_arch,
    hmem,
    json_lines,
    notes,
    own_export,
    rules,
    scm,
    tables,
    transcripts,
)
from hmsync.transfer.readers.fields import find_name
from hmsync.transfer.records import Item, Problem, Reading, Skipped
from hmsync.transfer.sources import Source

_LINES_SAMPLED = 100
# Nothing in its content tells a note from source code or a log, so in a folder the name must.
_NOTE_SUFFIXES = (".md", ".markdown", ".mdc", ".mdx", ".txt", ".text", ".rst", ".org", "")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# Transcripts that could pass for notes or memories, by the keys of their first object.
_UNREAD = {
    "GitHub Copilot CLI's transcript": {"type", "data.sessionId"},
    "VS Code's chat session": {"responderUsername", "requests"},
    "OpenCode's export": {"info.id", "info.directory"},
    "Cline's or Roo's task": {"ts", "type", "say"},
    "Factory Droid's transcript": {"type", "id", "title", "owner", "cwd"},
    "Gemini CLI's checkpoint": {"role", "parts"},
}
_CURSOR_TEXT = re.compile(r"user:\r?\n\s*<\w+>")
_HOLDS_NUL = "The text is not UTF-8, or holds a NUL character. Save it as UTF-8, without any."


class Format(NamedTuple):
    name: str
    read: Callable[[Source, Reading], Iterator[Item]]


class Foreign(NamedTuple):
    """Why a file is not for importing. That is a failure only if the user chose the file."""

    reason: str
    next_step: str = "See `hmsync import --help` for the formats."


_UNKNOWN_JSON = Foreign(
    "JSON that holds no memories or conversations", 'Give each memory a "text" field.'
)


def recognise(source: Source) -> Format | Foreign:
    head = source.head()
    start = streams.opening(head)
    suffix = PurePath(source.name).suffix.lower()
    if head.startswith(database.MAGIC):
        return _database(source)
    if head.startswith(backup_file.MAGIC):
        return Foreign("hmsync backup", "Open it with `hmsync home restore-backup`.")
    if b"\0" in head:
        if suffix and suffix in _NOTE_SUFFIXES + _JSON_SUFFIXES + tables.SUFFIXES:
            raise Unreadable(_HOLDS_NUL, head.count(b"\n", 0, head.index(b"\0")) + 1)
        return Foreign("binary file, or text that is not UTF-8", "If it is text, save it as UTF-8.")
    if is_rules_file(source.path.absolute() if source.path else PurePath(source.name)):
        if source.size > RULES_FILE_BYTES_MAX:
            raise Unreadable("A rules file is at most 1 MiB. Rename it, to import it as notes.")
        return Format("rules", rules.read)
    if not start:
        return Format("empty", lambda *_: iter([Skipped("empty file")]))
    if specstory.is_specstory(start):
        return Format("specstory", transcripts.read_specstory)
    if _CURSOR_TEXT.match(start):
        return _unread("Cursor's older, plain-text transcript")
    if suffix in tables.SUFFIXES or (source.chosen and not suffix and tables.begins_table(start)):
        return _table(source, start)
    if found := _json(source, start, suffix in _JSON_SUFFIXES):
        return found
    if not source.chosen and not _is_named_like_a_note(PurePath(source.name)):
        return Foreign("source code or another file that is not named like a note")
    has_heading = any(notes.HEADING.match(line) for line in start.splitlines())
    return Format("markdown" if has_heading else "text", notes.read)


def _is_named_like_a_note(path: PurePath) -> bool:
    if path.name.startswith("."):  # Such as .env, and not .cursorrules.
        return path.name.endswith(("rules", ".md"))
    return path.suffix.lower() in _NOTE_SUFFIXES


def _table(source: Source, start: str) -> Format | Foreign:
    if source.chosen or tables.has_text_column(start):
        return Format("csv", tables.read)
    return Foreign("table with no text column; name the file itself to import it")


def _transcript(host: type[Reader]) -> Format:
    return Format(host.host, partial(transcripts.read, host))


def _unread(name: str) -> Foreign:
    return Foreign(f"{name}, for which there is no reader")


def _database(source: Source) -> Format | Foreign:
    with database.open_copy(source) as connection:
        names = database.tables(connection)
    if names >= hmem.TABLES:
        return Format("hmem", database.reader(hmem.read))
    if names >= hm_arch.TABLES:
        return Format("hm-arch", database.reader(hm_arch.read))
    return Foreign("SQLite database that is neither hmem's nor hm-arch's")


def _json(source: Source, start: str, named_json: bool) -> Format | Foreign | None:
    """None for text that only begins like JSON, as Markdown that opens with a link does."""
    if start[0] not in "[{" and not named_json:
        return None
    first, is_json = _first_object(start)
    if found := _by_document(first):
        return found
    # The arrays beside a chat export, such as its ratings, have a "content" that is no memory.
    text_names = json_lines.TEXT_NAMES if source.chosen or start[0] != "[" else ("text",)
    if not own_export.is_labelled(first) and (host := _host_of(source)):
        return _transcript(host)
    if name := next((name for name, keys in _UNREAD.items() if keys <= first.keys()), None):
        return _unread(name)
    bytes_max = limits.HISTORY_BYTES_MAX if own_export.is_labelled(first) else None
    problem = None
    try:
        for _, value in islice(streams.json_lines(source, bytes_max=bytes_max), _LINES_SAMPLED):
            if isinstance(value, dict) and (found := _by_line(value, text_names)):
                return found
            problem = problem or (value if isinstance(value, Problem) else None)
    except Unreadable as error:
        problem = Problem(error.cause, error.line)
    if find_name(first, *text_names):
        return Format("json", json_lines.read)
    if is_json and not problem:
        return _UNKNOWN_JSON
    if problem and (is_json or named_json) and source.chosen:
        raise Unreadable(problem.cause, problem.line)
    return Foreign("broken JSON, or JSON with comments") if is_json or named_json else None


def _by_document(first: dict[str, Any]) -> Format | Foreign | None:
    label = first.get("format") or first.get("schema_version")
    if {"sessionId", "projectHash"} <= first.keys():
        return _transcript(READERS["gemini"])
    if "mapping" in first:
        return Format("chatgpt", chatgpt.read)
    if "chat_messages" in first:
        return Format("claude-ai", claude_ai.read)
    if label in scm.EXPORT_FORMATS or any(keys <= first.keys() for keys in scm.TELLING_KEYS):
        return Format("scm", scm.read)
    if hm_arch.EXPORT_FORMAT in first.values() or "tables.memory_index" in first:
        return Format("hm-arch", hm_arch.read_export)
    if {"memory_id", "archived_at"} <= first.keys():
        # It stays on disk when hm-arch forgets the memory, and only the database knows.
        return Foreign(
            "file of hm-arch's archive", "Import hm-arch's database, which has its text."
        )
    return None


def _host_of(source: Source) -> type[Reader] | None:
    """A transcript's first lines may be bookkeeping that looks like a memory."""
    with suppress(Unreadable):
        for _, value in islice(streams.json_lines(source), _LINES_SAMPLED):
            if isinstance(value, dict) and (host := reader_for(value)):
                return host
            if isinstance(value, dict) and "type" not in value and find_name(value, "text"):
                break
    return None


def _by_line(value: dict[str, Any], text_names: tuple[str, ...]) -> Format | Foreign | None:
    if own_export.is_line(value):
        return Format("hmsync", own_export.read)
    if isinstance(value.get("message") or value.get("payload"), dict) and "text" not in value:
        return _unread("an unknown program's transcript")
    if find_name(value, *text_names):
        return Format("json", json_lines.read)
    return None


def _first_object(start: str) -> tuple[dict[str, Any], bool]:
    """The outer keys of the first object, with any plain values; and whether `start` is JSON."""
    first: dict[str, Any] = {}
    path: list[str] = []
    outer = 2 if start[0] == "[" else 1
    try:
        for event, value in ijson.basic_parse(start.encode(), multiple_values=True, buf_size=256):
            if event in ("start_map", "start_array"):
                path.append("")
                if len(path) > limits.JSON_DEPTH_MAX and not first:
                    raise Unreadable(streams.TOO_DEEP, 1)
            elif event in ("end_map", "end_array"):
                path.pop()
                if first and len(path) < outer:
                    break
            elif event == "map_key":
                path[-1] = value
                if len(path) <= outer + 1:
                    first[".".join(path[outer - 1 :])] = ""
            elif len(path) == outer and path[-1]:
                first[path[-1]] = value
    except (ijson.JSONError, UnicodeError) as error:
        return first, "premature EOF" in str(error)
    return first, True
