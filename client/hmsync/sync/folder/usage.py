"""Which of a person's devices use a folder, and what can truly be said of one.

Its path is each device's own affair. They share only whether they use one, and a device that has
said neither yes nor no either has 0.1.0 or has not synced since.
"""

from datetime import UTC, datetime
from pathlib import Path

from hmsync.sync.folder.files import name_in
from hmsync.sync.log import outbox
from hmsync.sync.replica import Replica
from hmsync.sync.tables import folder_index, relay_state, shared_settings
from hmsync.sync.tables.relay_state import EARLY, Link

_YES, _NO = b"yes", b"no"
_CONNECT = "`hmsync connect --folder PATH`"
_ONLY_THIS_COPY = (
    "hmsync sees only this device's copy of the folder, not what is on its way to or from others."
)


def announce(personal: Replica) -> None:
    """Says nothing until some device has used a folder."""
    if _uses_one(personal) or shared_settings.read(personal, "folder"):
        answer = _YES if _uses_one(personal) else _NO
        outbox.share(personal, ("folder", personal.keys.public.hex(), answer))


def count_awaited(replica: Replica, link: Link) -> int:
    """Files that cannot be read yet, and items whose roster records have not arrived."""
    if not relay_state.is_folder(link.url):
        return 0
    early = sum(reason == EARLY for _, reason, _ in relay_state.aside(replica, link.id))
    return early + folder_index.count_files(replica.sql, link.id, "incomplete", "newer")


def why_behind(replica: Replica, link: Link) -> str:
    if folder_index.count_files(replica.sql, link.id, "newer"):
        return f"{link.url} holds files from a newer hmsync. Upgrade hmsync here."
    files = folder_index.files(replica.sql, link.id).values()
    # Only the hash is repeated: errors can reach an agent, and anyone may have named the file.
    names = [name_in(file.path) for file in files if file.state == "incomplete"]
    example = f", such as {names[0]}.pack" if names else ""
    return (
        f"Some files in {link.url} have not arrived in full, or cannot be read{example}."
        " Let its sync program finish, and have it keep the folder available offline."
        " If one stays broken, delete it: devices that have its contents write them again."
    )


def may_hold_erased(replica: Replica, link: Link) -> bool:
    return relay_state.is_folder(link.url) and bool(
        folder_index.count_files(replica.sql, link.id, "incomplete", "damaged", "newer")
        or folder_index.erased_chunks(replica.sql, link.id)
    )


def folder_notes(replica: Replica, link: Link) -> list[str]:
    """The limit of what "in sync" means, and a line for each other device."""
    if not relay_state.is_folder(link.url):
        return []
    answers, notes = shared_settings.read(replica, "folder"), [_ONLY_THIS_COPY]
    writes = folder_index.last_writes(replica.sql, link.id)
    for key, name in _other_devices(replica).items():
        if answers.get(key.hex()) == _NO:
            notes.append(f"{name} does not use a folder. To add it, run {_CONNECT} there.")
        elif key in writes:
            time = datetime.fromtimestamp(writes[key], UTC).astimezone()
            notes.append(f"Last heard from {name}: {time:%Y-%m-%d %H:%M}.")
        elif key.hex() in answers:
            notes.append(f"No file from {name} is here.")
        else:
            notes.append(
                f"{name} has not synced since the folder was added, or has hmsync 0.1.0, which"
                f" ignores folders. Upgrade it if so, and run {_CONNECT} there."
            )
    return notes


def space_notes(replica: Replica) -> list[str]:
    """For a device that has yet to be given the folder's path."""
    if not replica.personal or _uses_one(replica):
        return []
    answers = shared_settings.read(replica, "folder")
    users = [
        name for key, name in _other_devices(replica).items() if answers.get(key.hex()) == _YES
    ]
    note = f"A folder is in use on {', '.join(users)}. To use it here too, run {_CONNECT}."
    return [note] if users else []


def second_memory(other: Path) -> str:
    return (
        f"{other} is a second memory, which this device does not sync with: two devices each"
        " began as the first. To merge them, run `hmsync space leave personal` on the other device,"
        " which keeps its memories, connect it with a code from `hmsync invite` here,"
        f" and only then delete {other.name}."
    )


def _uses_one(replica: Replica) -> bool:
    return any(map(relay_state.is_folder, relay_state.urls(replica)))


def _other_devices(replica: Replica) -> dict[bytes, str]:
    names = shared_settings.texts(replica, "device")
    return {
        key: f"{names.get(key.hex(), 'device')} ({key.hex()[:8]})"
        for key, member in replica.roster.current.items()
        if member.kind == "device" and key != replica.keys.public
    }
