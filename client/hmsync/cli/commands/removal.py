"""The steps of `hmsync uninstall --everything` that concern the home."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line
from hmsync.model.errors import HmsyncError, InvalidInput
from hmsync.model.limits import SHORT_ID_CHARS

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
        if not space.relays:
            fate = "has no relay, so this may be the only copy."
        elif space.pending:
            fate = f"has {counted(space.pending, 'change')} that no relay has, and would lose that."
        elif space.devices == 1:
            fate = "stays on its relays. With no other device, only your recovery key gets it back."
        else:
            device = status.device[:SHORT_ID_CHARS]
            fate = (
                f"stays on its other devices. `hmsync device remove {device}` there unlists this."
            )
        session.note(one_line(f"  {space.name} {fate}"))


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

    path = path.expanduser().absolute()
    if would_remove(session.home, path):
        raise InvalidInput(f"{path} would be removed with the home.", "Export to another path.")
    if path.exists():
        raise InvalidInput(f"{path} exists already.", "Export to another path.")
    report = transfer.export(session.store, path)
    memories = counted(report.memories, "memory", "memories")
    session.note(one_line(f"Wrote {memories} to {path}, which is not encrypted."))
    return path
