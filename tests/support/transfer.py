"""Small files in each format that `hmsync import` reads."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

from hmsync.transfer import import_path

NOON = "2026-03-14T12:00:00Z"
NOON_UNIX = 1773489600
# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def as_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def import_cleanly(store, path, **options):
    report = import_path(store, path, **options)
    assert report.problems == []
    return report


def everything(store):
    return store.list(status="any", layer=tuple(range(7)))


def texts(store):
    return sorted(memory.text for memory in store.list())


def the(store, words):
    """The one memory, of any status, that holds `words`."""
    [memory] = [memory for memory in everything(store) if words in memory.text]
    return memory


def skipped(report, words):
    return sum(skip.count for skip in report.skipped if words in skip.reason)


def claude_code_line(uuid, role, content, *, reply=None, **more):
    return {
        "type": role,
        "uuid": uuid,
        "sessionId": "session-1",
        "timestamp": NOON,
        "cwd": "/nowhere/shop",
        "message": {"role": role, "content": content, "id": reply},
    } | more


def codex_line(kind, payload):
    return {"timestamp": NOON, "type": kind, "payload": payload}


def chatgpt_conversation(name, turns):
    """`turns` are (role, text) or (role, text, further fields), each the child of the last."""
    mapping, last = {"root": {"parent": None, "message": None}}, "root"
    for number, (role, text, *more) in enumerate(turns):
        message = {
            "author": {"role": role},
            "create_time": NOON_UNIX + number,
            "recipient": "all",
            "content": {"content_type": "text", "parts": [text]},
        }
        mapping[f"n{number}"] = {"parent": last, "message": message | dict(*more)}
        last = f"n{number}"
    return {"id": name, "title": name, "create_time": NOON_UNIX, "mapping": mapping} | {
        "current_node": last
    }


def claude_ai_conversation(name, turns):
    messages = [
        {"uuid": f"m{number}", "sender": sender, "text": text, "created_at": NOON} | dict(*more)
        for number, (sender, text, *more) in enumerate(turns)
    ]
    return {"uuid": name, "name": name, "created_at": NOON, "chat_messages": messages}


def fill_database(connection, tables):
    for table, rows in tables.items():
        columns = list(dict.fromkeys(name for row in rows for name in row))
        connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        places = ", ".join("?" * len(columns))
        connection.executemany(
            f"INSERT INTO {table} VALUES ({places})", [tuple(map(row.get, columns)) for row in rows]
        )
    connection.commit()


def database(path, tables):
    with closing(sqlite3.connect(path)) as connection:
        fill_database(connection, tables)
    return path


def hmem_tables(*entries, nodes=(("L0001.1", "A detail"),)):
    """An old store: it has no titles and no tags. Entries are (id, text, further columns)."""
    return {
        "memories": [
            {"id": id_, "prefix": id_[0], "seq": int(id_[1:]), "created_at": NOON, "level_1": text}
            | dict(*more)
            for id_, text, *more in entries
        ],
        "memory_nodes": [
            {"id": id_, "parent_id": id_.rpartition(".")[0], "root_id": id_[:5], "content": text}
            | {"seq": int(id_.rpartition(".")[2]), "created_at": NOON}
            for id_, text in nodes
        ],
    }


def scm_export(concepts, history=()):
    """Concepts are (description, further fields)."""
    rows = [
        {"id": f"c{number}", "description": text, "created_at": NOON} | dict(*more)
        for number, (text, *more) in enumerate(concepts)
    ]
    memory = {"concepts": rows, "relations": [], "runtime": {"user_history": list(history)}}
    return json.dumps({"format": "scm-user-export-v1", "memory": memory})


TRANSCRIPT = as_lines(
    [
        {"type": "summary", "summary": "Orders", "leafUuid": "u2"},
        claude_code_line("u1", "user", "Which database for the Bestellungen?"),
        claude_code_line("u2", "assistant", [{"type": "text", "text": "Postgres, für alles."}]),
    ]
)
ROLLOUT = as_lines(
    [
        codex_line("session_meta", {"id": "rollout-1", "cwd": "C:\\code\\shop"}),
        codex_line("event_msg", {"type": "user_message", "message": "Why is the café slow?"}),
        codex_line("event_msg", {"type": "agent_message", "message": "An index is missing."}),
    ]
)
CHATGPT = json.dumps(
    [chatgpt_conversation("Trip", [("user", "Train to Zürich?"), ("assistant", "At nine.")])],
    indent=1,
    ensure_ascii=False,
)
CLAUDE_AI = json.dumps(
    [claude_ai_conversation("Soup", [("human", "Miso 味噌 soup?"), ("assistant", "Add dashi.")])],
    indent=1,
    ensure_ascii=False,
)
MARKDOWN = "# Shop\n\nA web shop.\n\n## Rules\n\n- Never deploy on Fridays.\n- Déjà vu is a bug.\n"
PLAIN = "The first note,\non two lines.\n\nThe sécond note.\n"
JSON_LINES = as_lines([{"text": "Tea, not café", "at": NOON}, {"text": "Port is 8080"}])

# By format: a clean file, and how many memories it holds.
SAMPLES = {
    "claude-code": (TRANSCRIPT, 1),
    "codex": (ROLLOUT, 1),
    "chatgpt": (CHATGPT, 2),
    "claude-ai": (CLAUDE_AI, 2),
    "markdown": (MARKDOWN, 2),
    "text": (PLAIN, 2),
    "json": (JSON_LINES, 2),
    "scm": (scm_export([("Redis caches pages.",), ("Möwe runs the checks.",)]) + "\n", 2),
}
