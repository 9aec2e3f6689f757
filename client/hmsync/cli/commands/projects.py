"""Naming projects, and choosing which are recorded."""

from pathlib import Path

import click

from hmsync.cli import options
from hmsync.cli.frame import Section, command, group
from hmsync.cli.session import Session
from hmsync.cli.text import one_line, when
from hmsync.model.checks import check_label

project = group(Section.AGENTS, "project", "Show, name and list projects, and switch capture.")


@command(project)
def show(session: Session) -> None:
    """Show this folder's project, and whether it is recorded."""
    from hmsync.agents.projects import current_project

    _report(session, current_project())


@command(project, "list")
def list_projects(session: Session) -> None:
    """List the projects that have memories."""
    projects = session.store.projects()
    rows = [(each.name, f"{each.memories:,}", when(each.active_at)) for each in projects]
    session.emit_table(projects, ("project", "memories", "last active"), rows, "No projects yet.")


@command(project)
@click.argument("name")
def name(session: Session, name: str) -> None:
    """Call this repository's project NAME, whatever its remote.

    The name goes into a .hmsync-project file. Commit that, and other clones follow.
    """
    from hmsync.api.services.places import PROJECT_FILE, root_of

    check_label("project", name := one_line(name))
    root = root_of(Path.cwd())
    (root / PROJECT_FILE).write_text(f"{name}\n", "utf-8")
    _report(session, name)


@command(project)
@click.argument("state", type=click.Choice(["on", "off"]))
@click.option("--project", "chosen", type=options.project, default=".", help="Another project.")
def capture(session: Session, state: str, chosen: str) -> None:
    """Start or stop recording a project on this device."""
    from hmsync.agents.projects import set_capture

    set_capture(session.home, chosen, on=state == "on")
    _report(session, chosen)


def _report(session: Session, name: str | None) -> None:
    from hmsync.agents.projects import is_captured
    from hmsync.api.services.places import SETTINGS_FILE
    from hmsync.settings import load_settings

    captured = is_captured(name, load_settings(session.home / SETTINGS_FILE))
    line = f"{one_line(name or 'No project')}: capture is {'on' if captured else 'off'}."
    session.emit({"project": name, "capture": captured}, line)
