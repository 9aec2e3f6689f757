"""How commands are declared: each gets a `Session`, takes --json, and has a place in --help."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Any

import click

from hmsync import __version__
from hmsync.cli.session import Session
from hmsync.model.checks import check_unicode

Decorator = Callable[[Callable[..., Any]], click.Command]


class Section(StrEnum):
    MEMORIES = "Remember and recall"
    LIFECYCLE = "Keep memory in shape"
    AGENTS = "Agents and applications"
    SYNC = "Devices and teams"
    TRANSFER = "Import, export and back up"
    CARE = "This device"


SECTION_OF: dict[str, Section] = {}


class _SectionedGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section in Section:
            rows = [
                (name, command.get_short_help_str(limit=70))
                for name, command in sorted(self.commands.items())
                if SECTION_OF[name] is section and not command.hidden
            ]
            with formatter.section(section):
                formatter.write_dl(rows)


class _Command(click.Command):
    allow_extra_args = True

    def invoke(self, ctx: click.Context) -> Any:
        # click would repeat them, and they may be a recovery key that was not put in quotes.
        if ctx.args:
            ctx.fail(
                "There are more arguments than it takes."
                " Put quotes around a text with spaces, and give any other value after its flag."
            )
        return super().invoke(ctx)


def _use_json(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and context.obj:
        context.obj.json = True


_json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_use_json, help="Print one JSON value."
)


@click.group(cls=_SectionedGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--home",
    type=click.Path(path_type=Path),
    help="This device's folder, in place of HMSYNC_HOME.",
)
@_json_option
@click.version_option(__version__, prog_name="hmsync")
@click.pass_obj
def hmsync(session: Session, home: Path | None) -> None:
    """Memory for AI agents that follows you across devices, and that no server can read.

    \b
    Examples:
      hmsync add "We chose Postgres for orders" --kind decision
      hmsync search "which database?"
      hmsync install claude-code
      hmsync connect
    """
    session.chosen_home = home


def command(under: Section | click.Group, name: str | None = None, **settings: Any) -> Decorator:
    """Declare a command, in a section or a group. Its first argument is the `Session`."""

    def declare(function: Callable[..., Any]) -> click.Command:
        parent = under if isinstance(under, click.Group) else hmsync

        @wraps(function)
        def invoke(session: Session, /, **options: Any) -> Any:
            session.is_everyday = under is Section.MEMORIES
            for option, value in options.items():
                # A file that is only read may have any name.
                if isinstance(value, str) and (name, option) != ("import", "path"):
                    check_unicode(option, value)
            return function(session, **options)

        declared: click.Command = parent.command(name, cls=_Command, **settings)(
            click.pass_obj(invoke)
        )
        _json_option(declared)
        if isinstance(under, Section):
            SECTION_OF[str(declared.name)] = under
        return declared

    return declare


def group(section: Section, name: str, help: str) -> click.Group:
    """Declare a family of commands, such as `hmsync relay ...`."""
    declared = click.Group(name, help=help)
    _json_option(declared)
    hmsync.add_command(declared)
    SECTION_OF[name] = section
    return declared
