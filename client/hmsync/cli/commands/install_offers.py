"""What `hmsync install` offers once the hosts are set up: their past sessions, and their model.

Each takes the user's `choice` from a flag, or None to ask. Where it cannot ask, the answer is no.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line

if TYPE_CHECKING:
    from hmsync.transfer import ImportReport

_PROBLEMS_SHOWN = 5


def offer_import(
    session: Session, hosts: Sequence[str], choice: bool | None, *, ask: bool
) -> "ImportReport | None":
    from hmsync.transcripts import transcripts_of

    if choice is False:
        return None
    paths = [path for host in hosts for path in transcripts_of(host)]
    if not paths:
        if choice:
            _tell(session, "There are no earlier sessions to import.")
        return None
    found = counted(len(paths), "earlier session")
    question = f"Import {found}, so that the first briefing is of use?"
    if choice or (ask and click.confirm(question, default=True, err=True)):
        return _import(session, paths)
    _tell(session, f"To bring in {found}, run `hmsync install {' '.join(hosts)} --import`.")
    return None


def offer_distiller(
    session: Session, program: str | None, choice: bool | None, *, ask: bool
) -> str | None:
    """The program that has just been turned on."""
    from hmsync.agents.hosts import distiller
    from hmsync.api.services.places import SETTINGS_FILE
    from hmsync.settings import load_settings

    if choice is False or program is None:
        return None
    path = session.home / SETTINGS_FILE
    llm = load_settings(path).llm
    if llm.provider != "off":
        if choice:
            _tell(session, f"Sessions are summarised by {llm.provider} already, as {path} says.")
        return None
    if not (choice or ask):
        _tell(session, f"To have {program} summarise your sessions, see `hmsync install --help`.")
        return None
    session.note(
        "\n"
        + "\n".join(map(click.wrap_text, distiller.terms(program, llm.calls_per_day).splitlines()))
    )
    if not (choice or click.confirm(f"Let {program} summarise your sessions?", err=True)):
        return None
    distiller.turn_on(session.home, program)
    off = f'set provider = "off" under [llm] in {path}'
    _tell(session, f"It is on. Test it with `hmsync llm check`. To turn it off, {off}.")
    return program


def _import(session: Session, paths: list[Path]) -> "ImportReport":
    from hmsync.agents.background import client as background
    from hmsync.transfer import import_paths

    with session.progress("Importing") as show:
        show(0, len(paths))
        report = import_paths(
            session.store,
            paths,
            progress=lambda so_far: show(sum(so_far.files.values()), len(paths)),
        )
    if report.added + report.updated:
        background.wake(session.home)  # It embeds and sends them after this command has ended.
    added = counted(report.added, "memory", "memories")
    _tell(session, f"Imported {added} from {counted(sum(report.files.values()), 'session')}.")
    for problem in report.problems[:_PROBLEMS_SHOWN]:
        session.note(f"Warning: {one_line(problem)}")
    if report.failed > _PROBLEMS_SHOWN:
        session.note(f"Warning: {report.failed - _PROBLEMS_SHOWN:,} more could not be read.")
    return report


def _tell(session: Session, line: str) -> None:
    if not session.json:
        session.say(line)
