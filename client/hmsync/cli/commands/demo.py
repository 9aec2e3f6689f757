"""Seeing the whole of it work, with nothing to set up."""

from pathlib import Path

import click

from hmsync.cli.frame import command
from hmsync.cli.session import Session


@command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--ask", "questions", multiple=True, help="A question for the second device.")
def demo(session: Session, file: Path | None, questions: tuple[str, ...]) -> None:
    """Watch two throwaway devices share memory through a real relay.

    It stores its own notes, or the lines of FILE. Your memory is not touched.
    """
    from hmsync.api.services.jobs import without_access_key
    from hmsync.cli.demo.notes import built_in_notes, notes_from
    from hmsync.cli.demo.story import tell

    notes, own_questions = notes_from(file) if file else built_in_notes()
    say = (lambda line: None) if session.json else session.say
    with without_access_key():
        session.emit(tell(notes, list(questions) or own_questions, say), [])
