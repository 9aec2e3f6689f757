"""What sync has found that a person must be told: once at the terminal, and in `status` a while.

Everyday commands look here, so this imports none of the engine.
"""

from msgspec import Struct

from hmsync.storage import local_values
from hmsync.storage.core import Core

_NAME = "sync.alerts"
_RECENT_SECONDS = 30 * 24 * 3600


class _Alert(Struct):
    space: bytes
    text: str
    at: int
    seen: bool = False


def add(core: Core, id: bytes, space: bytes, text: str, now: int) -> None:
    """Does nothing for an `id` that has been added before."""
    with core.db.write() as sql:
        if id not in (alerts := _load(core)):
            local_values.put(sql, _NAME, alerts | {id: _Alert(space, text, now)})


def withdraw(core: Core, id: bytes) -> None:
    if id in _load(core):
        with core.db.write() as sql:
            local_values.put(sql, _NAME, {k: v for k, v in _load(core).items() if k != id})


def recent(core: Core, space: bytes, now: int) -> list[str]:
    alerts = _load(core).values()
    return [each.text for each in alerts if each.space == space and now - each.at < _RECENT_SECONDS]


def take_unseen(core: Core) -> list[str]:
    if all(alert.seen for alert in _load(core).values()):
        return []
    with core.db.write() as sql:
        alerts = _load(core)
        unseen = [alert for alert in alerts.values() if not alert.seen]
        for alert in unseen:
            alert.seen = True
        local_values.put(sql, _NAME, alerts)
    return [alert.text for alert in unseen]


def _load(core: Core) -> dict[bytes, _Alert]:
    with core.db.read() as sql:
        return local_values.get(sql, _NAME, dict[bytes, _Alert]) or {}
