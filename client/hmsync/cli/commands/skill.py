"""Saving procedures, finding the one for a task, and recording how it went."""

from collections.abc import Iterator, Sequence

import click

from hmsync.api.services.lifecycle_reports import Skill
from hmsync.cli import options
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.cli.text import dim, one_line, plain

skill = group("skill", "Procedures, ranked by how often they worked.")
_project = click.option("--project", type=options.project, help="`.` is this repository.")


@command(skill)
@click.argument("name")
@click.argument("steps", nargs=-1, required=True)
@_project
@click.option("--tag", "tags", multiple=True, help="A tag. Repeat it for more.")
@options.space
def save(
    session: Session,
    name: str,
    steps: tuple[str, ...],
    project: str | None,
    tags: tuple[str, ...],
    space: str,
) -> None:
    """Save STEPS, or standard input if `-`, under NAME. A known name keeps its record.

    \b
    Example:
      hmsync skill save "Cut a release" "make test" "git tag" "make publish"
    """
    text = options.text_or_input(steps[0]) if len(steps) == 1 else steps
    saved = session.store.save_skill(name, text, project=project, tags=tags, space=space)
    session.emit(saved, _line(saved))


@command(skill, "list")
@_project
def list_skills(session: Session, project: str | None) -> None:
    """List skills, the most successful first."""
    found = session.store.skills(project=project)
    session.emit(found, map(_line, found) if found else "No skills.")


@command(skill)
@click.argument("task")
@_project
@click.option("--limit", type=click.IntRange(0), default=3, show_default=True)
def match(session: Session, task: str, project: str | None, limit: int) -> None:
    """Show the skills that fit TASK."""
    found = session.store.match_skills(task, project=project, limit=limit)
    session.emit(found, _with_steps(found) if found else "No skill fits.")


@command(skill)
@click.argument("name")
@click.argument("outcome", type=click.Choice(["success", "failure"]))
@_project
def record(session: Session, name: str, outcome: str, project: str | None) -> None:
    """Record how using the skill with this NAME or id went."""
    used = session.store.record_outcome(name, success=outcome == "success", project=project)
    session.emit(used, _line(used))


def _line(found: Skill) -> str:
    tries = found.successes + found.failures
    outcomes = f"worked {found.successes} of {tries} times" if tries else "not tried yet"
    return f"{click.style(found.id[:8], fg='cyan')}  {one_line(found.name)}  {dim(outcomes)}"


def _with_steps(found: Sequence[Skill]) -> Iterator[str]:
    for each in found:
        yield _line(each)
        yield plain(each.text) + "\n"
