"""Checks on the arguments of the life cycle's calls."""

from typing import Any, get_args

from msgspec import Struct

from hmsync.lifecycle.reports import Answer, SleepMode
from hmsync.model import checks
from hmsync.model.checks import Label, Time
from hmsync.model.errors import InvalidInput

_CHOICES = {"mode": get_args(SleepMode), "answer": get_args(Answer)}


class Arguments(Struct, forbid_unknown_fields=True):
    mode: SleepMode = "deep"
    answer: Answer = "good"
    dry_run: bool = False
    keep: bool = True
    replace: bool = False
    success: bool = True
    id: Label = ""
    name: Label = ""
    task: str = ""
    project: Label | None = None
    session: Label | None = None
    at: Time | None = None
    since: Time | None = None


def checked(**given: Any) -> Arguments:
    for name, value in given.items():
        if isinstance(value, str):
            checks.check_unicode(name, value)
        if name in _CHOICES and value not in _CHOICES[name]:
            choices = ", ".join(_CHOICES[name])
            raise InvalidInput(f"`{name}` cannot be {value!r:.40}.", f"Use one of {choices}.", name)
    arguments = checks.parse(given, Arguments)
    checks.check_time("at", arguments.at)
    checks.check_time("since", arguments.since)
    return arguments


def check_model(llm: object) -> None:
    if llm is not None and llm is not False and not callable(llm):
        raise InvalidInput("`llm` cannot be called.", "Pass a function from a prompt to an answer.")
