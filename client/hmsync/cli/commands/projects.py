"""Naming projects, linking them to company spaces, and choosing which are recorded."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hmsync.cli import options
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.cli.text import one_line, when
from hmsync.model.checks import check_label

if TYPE_CHECKING:
    from hmsync.api.services.project_links import LinkStatus

project = group("project", "Name and link projects, switch capture, and write rules files.")


@command(project)
def show(session: Session) -> None:
    """Show this folder's project, whether it is recorded, and its space."""
    from hmsync.agents.projects import current_project
    from hmsync.api.services.places import DATABASE_FILE
    from hmsync.api.services.project_links import ProjectLinks, read_link_file

    may_be_linked = read_link_file(Path.cwd()) or (session.home / DATABASE_FILE).exists()
    link = ProjectLinks(session.store).status(Path.cwd()) if may_be_linked else None
    _report(session, current_project(), link)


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


@command(project)
@click.option("--space", help="The company space. Without it, agree to the repository's file.")
@options.yes
def link(session: Session, space: str | None, yes: bool) -> None:
    """Propose this repository's rules, decisions and lessons to a team.

    With --space it writes .hmsync.toml. Commit that, and each colleague agrees by running this
    without --space. Conversations, handoffs and personal preferences stay personal.
    """
    from hmsync.api.services.places import project_at
    from hmsync.api.services.project_links import LINK_FILE, ProjectLinks

    links, folder = ProjectLinks(session.store), Path.cwd()
    name, into = links.offer(folder, space)
    own = project_at(folder)
    renamed = f" This clone's memories so far stay under {own}." if own != name else ""
    question = f"Propose the decisions, rules and lessons of {name} to {into} from now on?{renamed}"
    session.confirm(one_line(question), yes=yes)
    status = links.link(folder, space) if space else links.agree(folder)
    next_step = f" Commit {LINK_FILE}, so that colleagues can agree too." if space else renamed
    session.emit(status, one_line(f"Linked {name} to {into}.{next_step}"))


@command(project)
def unlink(session: Session) -> None:
    """Stop proposing from this repository here, and stop being asked to."""
    from hmsync.api.services.project_links import ProjectLinks

    status = ProjectLinks(session.store).unlink(Path.cwd())
    line = f"This device no longer proposes what {status.project} learns."
    if session.store.spaces()[0].devices > 1:
        line += " Your other devices get your memories too: run this on each that has agreed."
    session.emit(status, one_line(line))


def _report(session: Session, name: str | None, link: "LinkStatus | None" = None) -> None:
    from hmsync.agents.projects import is_captured
    from hmsync.api.services.places import SETTINGS_FILE
    from hmsync.settings import load_settings

    captured = is_captured(name, load_settings(session.home / SETTINGS_FILE))
    line = f"{one_line(name or 'No project')}: capture is {'on' if captured else 'off'}."
    fields: dict[str, object] = {"project": name, "capture": captured}
    if link and link.state != "none":
        fields |= {"space": link.space, "link": link.state, "ask": link.ask}
        line += f" {one_line(link.advice or f'It is linked to {link.space}.')}"
    session.emit(fields, line)
