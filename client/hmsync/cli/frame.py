"""How commands are declared: each gets a `Session`, and takes --json."""

import copy
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, cast

import click
from click.core import ParameterSource

from hmsync import __version__
from hmsync.cli.menu import OLD_SPELLINGS, SECTIONS
from hmsync.cli.session import Session
from hmsync.model.checks import check_unicode

Decorator = Callable[[Callable[..., Any]], click.Command]


class _Noun(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self._describe(formatter, "Commands", sorted(self.commands))

    def _describe(self, formatter: click.HelpFormatter, title: str, names: Iterable[str]) -> None:
        # click would cut a summary short, to fit it on one line.
        with formatter.section(title):
            formatter.write_dl([(n, self.commands[n].get_short_help_str(limit=70)) for n in names])


class _Program(_Noun):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section in SECTIONS:
            self._describe(formatter, section.title, section.everyday)
        with formatter.section("More, by noun, as in `hmsync memory --help`"):
            formatter.write_dl([(f"{each.title}:", ", ".join(each.others)) for each in SECTIONS])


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


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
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


def command(
    parent: click.Group = hmsync, name: str | None = None, *, news: bool = False, **settings: Any
) -> Decorator:
    """Declare a command, whose first argument is the `Session`. Put a top one in `menu.py` too.

    With `news` it also shows new announcements, and starts the background process.
    """

    def declare(function: Callable[..., Any]) -> click.Command:
        @wraps(function)
        def invoke(session: Session, /, **options: Any) -> Any:
            session.brings_news = news
            for option, value in options.items():
                # A file that is only read may have any name.
                if isinstance(value, str) and (name, option) != ("import", "path"):
                    check_unicode(option, value)
            return function(session, **options)

        declared: click.Command = parent.command(name, cls=_Command, **settings)(
            click.pass_obj(invoke)
        )
        _json_option(declared)
        return declared

    return declare


def group(name: str, help: str, parent: click.Group = hmsync) -> click.Group:
    """Declare a noun, such as `hmsync relay ...`."""
    declared = _Noun(name, help=help)
    _json_option(declared)
    parent.add_command(declared)
    return declared


def with_subcommands(bare: click.Command) -> click.Group:
    """Let a top command have subcommands, as `hmsync sleep` has `hmsync sleep undo`."""

    @click.pass_context
    def invoke(context: click.Context, /, **options: Any) -> Any:
        if context.invoked_subcommand is None:
            return bare.invoke(context)
        # `sleep --dry-run undo` must not undo.
        if any(context.get_parameter_source(n) is ParameterSource.COMMANDLINE for n in options):
            context.fail(f"Put any flags after `{context.invoked_subcommand}`.")
        return None

    declared = _Noun(
        bare.name, callback=invoke, params=bare.params, help=bare.help, invoke_without_command=True
    )
    hmsync.add_command(declared)
    return declared


def add_old_spellings() -> None:
    for old, path in OLD_SPELLINGS.items():
        noun, verb = path.split()
        alias = copy.copy(cast(click.Group, hmsync.commands[noun]).commands[verb])
        alias.hidden = True
        hmsync.add_command(alias, old)


# Nouns whose commands are in several modules.
memories = group("memory", "Look into, correct, share and erase memories.")
sessions = group("session", "Look back at agents' sessions, and choose what is recorded.")
homes = group("home", "This device's folder: its key and settings, and restoring a backup.")
