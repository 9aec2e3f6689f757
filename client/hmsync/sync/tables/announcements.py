"""`sync_announcements`. Every briefing reads them, so this imports none of the engine."""

from datetime import datetime

import apsw

from hmsync.model.sync_reports import Announcement
from hmsync.model.times import from_micros
from hmsync.storage.core import Core

_SELECT = """
    SELECT e.id, s.name, coalesce(n.name, e.person), message, at, expires, seen
    FROM sync_announcements AS a CROSS JOIN sync_entries AS e ON e.sequence = a.entry
    JOIN spaces AS s ON s.id = a.space
    LEFT JOIN authors AS n ON n.space = a.space AND n.id = e.person
    WHERE e.role IS NOT NULL AND {} ORDER BY at, a.entry
"""
# While review is on, a writer's announcement counts only if the admin had it on switching.
_PASSES_REVIEW = """(e.role = 'admin' OR coalesce((
    SELECT NOT is_on OR EXISTS (
        SELECT 1 FROM sync_accepted WHERE space = a.space AND id = e.id AND cut = switch.id)
    FROM sync_restrictions AS r CROSS JOIN sync_entries AS switch ON switch.sequence = r.entry
    WHERE r.space = a.space AND r.memory = '' AND switch.role = 'admin'
    ORDER BY depth DESC, switch.id DESC, is_on DESC LIMIT 1), 1))"""


def add(sql: apsw.Connection, row: tuple[int, int, int, int, int, bool, str]) -> None:
    sql.execute("INSERT OR IGNORE INTO sync_announcements VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def unexpired(core: Core) -> list[Announcement]:
    return _select(core, f"expires > ? AND {_PASSES_REVIEW}", int(core.clock().timestamp()))


def find(core: Core, id: bytes) -> Announcement:
    return _select(core, "e.id = ?", id)[0]


def unseen(core: Core, *, mark_seen: bool) -> list[Announcement]:
    found = [announcement for announcement in unexpired(core) if not announcement.seen]
    if not found or not mark_seen:
        return found
    # Read again under the lock, so that two processes do not both show one.
    with core.db.write() as sql:
        found = unseen(core, mark_seen=False)
        sql.executemany(
            "UPDATE sync_announcements SET seen = 1"
            " WHERE entry = (SELECT sequence FROM sync_entries WHERE id = ?)",
            [(bytes.fromhex(announcement.id),) for announcement in found],
        )
    return found


def _select(core: Core, condition: str, value: int | bytes) -> list[Announcement]:
    with core.db.read() as sql:
        rows = list(sql.execute(_SELECT.format(condition), (value,)))
    return [
        Announcement(id.hex(), space, author, message, _time(at), _time(expires), bool(seen))
        for id, space, author, message, at, expires, seen in rows
    ]


def _time(seconds: int) -> datetime:
    return from_micros(seconds * 1_000_000)
