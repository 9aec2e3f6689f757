"""Retention curves and the review queue."""

from collections.abc import Iterator

import click

from hmsync.api.services.lifecycle_reports import Answer, RetentionCurve
from hmsync.cli.frame import command, memories
from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, memory_line, when
from hmsync.model.times import local

_BAR_WIDTH = 40
_ROWS_DRAWN = 10


@command(memories)
@click.argument("id", required=False)
@click.argument("answer", type=click.Choice(["again", "hard", "good", "easy"]), default="good")
@click.option("--limit", type=click.IntRange(0), default=20, show_default=True)
def review(session: Session, id: str | None, answer: Answer, limit: int) -> None:
    """List fading memories that matter, or answer for one.

    `again` brings it back soon, and `hard`, `good` and `easy` ever later. For one that is no
    longer true, use `hmsync memory invalidate`.

    \b
    Examples:
      hmsync memory review
      hmsync memory review 3fa85f64 good
    """
    if id is not None:
        memory = session.store.review(id, answer)
        session.emit(memory, memory_line(memory))
        return
    due = session.store.reviews(limit=limit)
    rows = [(each.memory[:8], f"{each.retention:.0%}", each.text[:100]) for each in due]
    session.emit_table(due, ("id", "retention", "text"), rows, "Nothing is due for review.")


@command(memories)
@click.argument("id")
@click.option("--days", type=click.IntRange(1), default=90, show_default=True)
def retention(session: Session, id: str, days: int) -> None:
    """Draw how a memory will fade if it is not used."""
    curve = session.store.retention_curve(id, days=days)
    session.emit(curve, _curve_lines(curve))


def _curve_lines(curve: RetentionCurve) -> Iterator[str]:
    last = len(curve.points) - 1
    for place in sorted({row * last // _ROWS_DRAWN for row in range(_ROWS_DRAWN + 1)}):
        point = curve.points[place]
        bar = "█" * round(point.retention * _BAR_WIDTH)
        yield f"{local(point.at):%Y-%m-%d}  {point.retention:4.0%}  {bar}"
    outcome = (
        f"In the archive from {when(curve.archived_at)}" if curve.archived_at else "Never fades"
    )
    yield dim(f"{outcome}. Recalled {counted(curve.recalls, 'time')}.")
