"""Options and argument types that several commands share."""

import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from hmsync.api.services.places import access_key
from hmsync.model.errors import InvalidInput
from hmsync.model.limits import TEXT_BYTES_MAX
from hmsync.model.memory import PERSONAL
from hmsync.model.times import TIME_FORMS, parse_time, system_clock

F = TypeVar("F", bound=Callable[..., Any])


def time(value: str | datetime, *, end: bool = False) -> datetime:
    """An option's type: an ISO date or time, or words such as `yesterday` and `3d`."""
    if isinstance(value, datetime):
        return value
    try:
        return parse_time(value, system_clock(), end=end)
    except InvalidInput:
        raise click.BadParameter(TIME_FORMS[0].lower() + TIME_FORMS[1:]) from None


def end_time(value: str | datetime) -> datetime:
    """As `time`, but `yesterday` and `today` take in the whole day."""
    return time(value, end=True)


def project(value: str) -> str:
    """An option's type: a project's name, or `.` for the repository that the shell is in."""
    if value != ".":
        return value
    from hmsync.api.services.places import project_at

    if name := project_at(Path.cwd()):
        return name
    raise click.BadParameter("this folder is in no git repository, so name the project.")


def text_or_input(text: str) -> str:
    """`text`, or all of standard input if it is `-`."""
    if text != "-":
        return text
    content = sys.stdin.buffer.read(TEXT_BYTES_MAX + 1)
    if len(content) > TEXT_BYTES_MAX:
        raise InvalidInput(
            f"The input is over {TEXT_BYTES_MAX:,} bytes, the most that a memory holds.",
            "Split it into several memories, or use `hmsync import`.",
        )
    try:
        return content.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"The input is not UTF-8 text (byte {error.start + 1}).", "Convert it to UTF-8."
        ) from None


def _words(context: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    return given and text_or_input(given)


def recovery_key(*names: str, help: str) -> Callable[[F], F]:
    """An option that takes the words. Read from standard input, they stay out of any history."""
    help = f"{help} `-` reads standard input."
    return click.option(*names or ["--recovery-key"], metavar="WORDS", callback=_words, help=help)


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def filters(function: F) -> F:
    """Options that pass straight to `Store.list`, `search` and `purge` as keywords."""
    return together(
        click.option("--space", help="Only this space."),
        click.option("--project", type=project, help="Only this project; `.` is this repository."),
        click.option("--kind", multiple=True, help="Only this kind. Repeat it for any of several."),
        click.option("--tag", "tags", multiple=True, help="Only with this tag. Repeat it for all."),
        click.option("--session", "session_name", help="Only this session."),
        branch,
        click.option("--speaker", help="Only what this speaker said."),
        click.option("--source", help="Only from this agent, program or file."),
        click.option("--author", help="Only what this member added or proposed."),
        click.option("--entity", help="Only those that name this person, tool or file."),
        click.option("--epoch", help="Only within this named stretch of time."),
        click.option("--containing", metavar="WORDS", help="Only those with these words."),
        click.option("--layer", type=click.IntRange(0, 6), help="Only this layer."),
        since,
        until,
        click.option(
            "--as-of", type=end_time, metavar="TIME", help="What held at this date or time."
        ),
    )(function)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were used, under `Store`'s names for them."""
    return {
        "session" if name == "session_name" else name: value
        for name, value in options.items()
        if value is not None and value != ()
    }


def _space(context: click.Context, option: click.Parameter, value: str) -> str:
    """A job's default is the space of its access key."""
    if context.get_parameter_source("space") is ParameterSource.DEFAULT and access_key():
        from hmsync.api.services.jobs import default_space

        return default_space(context.obj.store)
    return value


since = click.option("--since", type=time, help="From this time: 2026-03-01, yesterday, 3d.")
until = click.option("--until", type=end_time, metavar="TIME", help="Up to this time.")
branch = click.option("--branch", help="Only work on this git branch.")
space = click.option(
    "--space", default=PERSONAL, show_default=True, callback=_space, help="The space to act on."
)
company_space = click.option("--space", required=True, help="The company space to act on.")
new_role = click.option(
    "--role",
    type=click.Choice(["reader", "writer", "admin"]),
    help="The new member's role in a company space; writer unless given.",
)
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
allow_http = click.option(
    "--allow-http", is_flag=True, help="Accept a plain http:// relay on another machine."
)
