"""`hmsync project write-rules`."""

from pathlib import Path

import click

from hmsync.cli.commands.projects import project
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line
from hmsync.model.errors import HmsyncError

_DIFF_LINES_SHOWN = 40


class OutOfDate(HmsyncError):
    """A rules file's block is not what the team has accepted."""


@command(project, "write-rules")
@click.argument("files", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--space", help="The default is the space that this repository is linked to.")
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file is out of date.")
def write(session: Session, files: tuple[Path, ...], space: str | None, check: bool) -> None:
    """Put the team's accepted rules in a marked block of each of FILES.

    The default is this repository's AGENTS.md and CLAUDE.md. The rest of a file stays as it is.

    \b
    Examples:
      hmsync project write-rules
      hmsync project write-rules CLAUDE.md --check
    """
    from hmsync.api.services.team_rules import TeamRules

    found = TeamRules(session.store, Path.cwd()).write(list(files), space, check=check)
    lines = []
    for file in found:
        state = ("is out of date" if check else "was written") if file.changed else "is up to date"
        lines.append(one_line(f"{file.path} {state}: {counted(file.rules, 'team rule')}."))
        lines += [f"  {one_line(line)}" for line in file.diff[:_DIFF_LINES_SHOWN] if check]
    session.emit(found, lines)
    if check and any(file.changed for file in found):
        raise OutOfDate(
            "The team's rules have changed.", "Run this without --check, and commit the result."
        )
