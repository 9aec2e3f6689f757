"""`hmsync memory purged`."""

from hmsync.cli.frame import command, memories
from hmsync.cli.session import Session
from hmsync.cli.text import dim, when
from hmsync.model.limits import SHORT_ID_CHARS


@command(memories)
def purged(session: Session) -> None:
    """List purged memories with your work in them, that you can restore."""
    found = session.store.purged()
    rows = [
        (
            m.id[:SHORT_ID_CHARS],
            m.space,
            m.purged_by,
            when(m.until) if m.until else "",
            m.derived,
            m.title,
        )
        for m in found
    ]
    headings = ("id", "space", "purged by", "erased on", "derived", "title")
    session.emit_table(found, headings, rows, "Nothing that you contributed to has been purged.")
    if found and not session.json:
        session.note(
            dim("`hmsync memory restore ID` brings one back, with what was derived from it.")
        )
