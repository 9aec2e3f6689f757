"""The steps of `hmsync uninstall --everything` that concern the home."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hmsync.api.services.places import access_key
from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line
from hmsync.model.errors import HmsyncError, InvalidInput
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.sync_reports import SpaceStatus, SyncStatus

if TYPE_CHECKING:
    from hmsync.api.services.removal import Removal

_KEPT_SHOWN_MAX = 5


def say_what_is_at_stake(session: Session) -> None:
    """Syncs one last time. A home that cannot be opened can still be removed."""
    try:
        session.store.sync()
        status, memories = session.store.sync_status(), session.store.count()
    except HmsyncError as error:
        session.note(one_line(f"What it holds is not known. {error.problem}"))
        return
    session.note(one_line(f"{session.home} holds {counted(memories, 'memory', 'memories')}."))
    for space in status.spaces:
        session.note(one_line(f"  {space.name} {_outcome_of(session, space, status)}"))


def offer_export(session: Session, path: Path | None, *, ask: bool) -> Path | None:
    """Returns where it went. A failure is raised, so that nothing is removed."""
    if path:
        return _export(session, path)
    while ask and click.confirm("Export your memories first?", default=True, err=True):
        default = str(Path.home() / "hmsync-export.jsonl")
        try:
            return _export(session, Path(click.prompt("To", default=default, err=True)))
        except HmsyncError as error:
            session.note(one_line(error))
    return None


def removal_lines(home: Path, removal: "Removal") -> Iterator[str]:
    yield one_line(f"Removed {counted(removal.files, 'file')} of hmsync's from {home}.")
    if kept := [path.name for path in removal.kept]:
        more = ", and more" if len(kept) > _KEPT_SHOWN_MAX else ""
        yield one_line(f"The folder stays, for: {', '.join(kept[:_KEPT_SHOWN_MAX])}{more}.")
    yield "To remove the program too, uninstall the package `hmsync`."


def _export(session: Session, path: Path) -> Path:
    from hmsync import transfer
    from hmsync.api.services.removal import would_remove
    from hmsync.transfer.exporting import is_in_repository

    path = path.expanduser().absolute()
    if would_remove(session.home, path):
        raise InvalidInput(f"{path} would be removed with the home.", "Export to another path.")
    if path.exists():
        raise InvalidInput(f"{path} exists already.", "Export to another path.")
    # Even in a repository, such as a home folder of dotfiles: this may become the only copy.
    report = transfer.export(session.store, path, conversations=True)
    memories = counted(report.memories, "memory", "memories")
    session.note(one_line(f"Wrote {memories} to {path}, which is not encrypted."))
    if is_in_repository(path):
        session.note("It is in a git repository, and holds your conversations. Do not commit it.")
    return path


def _outcome_of(session: Session, space: SpaceStatus, status: SyncStatus) -> str:
    if not space.relays:
        return "has no relay, so this may be the only copy."
    if not space.role:
        return "no longer has this device in it, so this may be the only copy."
    if space.pending:
        return f"has {counted(space.pending, 'change')} that no relay has, and would lose that."
    if access_key():
        return "stays on its relays, and the access key stays valid."
    members = session.store.members(space=space.name)
    if any(member.you and member.devices > 1 for member in members):
        device = status.device[:SHORT_ID_CHARS]
        return f"stays on your other devices. `hmsync device remove {device}` there unlists this."
    outcome = "stays on its relays. With no other device, only your recovery key gets you back in."
    if not status.recovery_key_seen:
        outcome += " You have never been shown it: run `hmsync home recovery-key` first."
    if len(members) > 1 and all(member.you for member in members if member.role == "admin"):
        outcome += " You are its only admin: `hmsync member role ID admin` makes another."
    return outcome
