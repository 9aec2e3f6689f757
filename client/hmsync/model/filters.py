"""Which memories a call is about."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from hmsync.model import checks
from hmsync.model.checks import Fraction, Label, Tags, Time
from hmsync.model.errors import InvalidInput
from hmsync.model.memory import Status
from hmsync.model.times import Clock, parse_time, system_clock

_LayerNumber = Annotated[int, Meta(ge=0, le=6)]
_TIMES = ("since", "until", "as_of")
_SET_BY_THE_STORE = ("scope", "with_projectless", "with_removed")


class Scope(Struct, frozen=True):
    """Whose memories: the store owner's (the default), or one end user's of one application."""

    user: Label = ""
    namespace: Label = ""


OWNER = Scope()


class Filters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every condition that is given must hold."""

    space: Label | None = None
    project: Label | None = None  # "" is memories without a project
    session: Label | None = None
    branch: Label | None = None
    speaker: Label | None = None
    source: Label | None = None
    author: Label | None = None  # a member who added it, or proposed it
    kind: Label | Tags | None = None  # one kind, or any of several
    tags: Tags = ()
    layer: _LayerNumber | tuple[_LayerNumber, ...] | None = None
    entity: Label | None = None
    epoch: Label | None = None
    containing: Label | None = None  # these words
    duplicate_of: Label | None = None  # nearly the text of the memory with this id
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = None  # what held then, in place of what is active now
    status: Status | Literal["any"] = "active"
    parent: Label | None = None  # "" is roots
    pinned: bool | None = None
    conflict: bool | None = None
    importance_min: Fraction | None = None

    scope: Scope | None = OWNER  # None is everyone's
    with_projectless: bool = False  # recall in a project also sees memories that have none
    with_removed: bool = False  # also company spaces that this device was removed from


def parse_filters(
    arguments: Mapping[str, Any], scope: Scope | None, clock: Clock = system_clock
) -> Filters:
    """A time may also be given in words, such as "yesterday", which `clock` dates."""
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name in _SET_BY_THE_STORE:
            raise InvalidInput(f"There is no filter `{name}`.", "Leave it out.", name)
        for item in value if isinstance(value, list | tuple | set) else [value]:
            if isinstance(item, str):
                checks.check_unicode(name, item)
        if name in _TIMES and isinstance(value, str):
            given[name] = parse_time(value, clock(), end=name != "since", field=name)
    return replace(checks.parse(given, Filters), scope=scope)


def parse_scope(user: str, namespace: str) -> Scope:
    scope = checks.parse({"user": user, "namespace": namespace}, Scope)
    checks.check_label("user", scope.user)
    checks.check_label("namespace", scope.namespace or None)
    return scope
