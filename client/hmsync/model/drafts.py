"""What callers ask to have written: a new memory, or changes to one."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from hmsync.model import checks
from hmsync.model.checks import Fraction, Ids, Label, Tags, Time, Title
from hmsync.model.errors import InvalidInput
from hmsync.model.limits import KEY_CHARS_MAX
from hmsync.model.memory import PERSONAL

_LABELS = ("title", "kind", "project", "session", "speaker", "source")


class Draft(Struct, forbid_unknown_fields=True):
    """The arguments of `Store.add`."""

    text: str
    kind: Label = "note"
    title: Title | None = None
    importance: Fraction | None = None
    pinned: bool = False
    tags: Tags = ()
    project: Label | None = None
    session: Label | None = None
    speaker: Label | None = None
    source: Label | None = None
    at: Time | None = None
    valid_until: Time | None = None
    parent: Label | None = None
    links: Ids = ()
    derived_from: Ids = ()
    meta: dict[str, Any] = {}
    replaces: Label | None = None
    key: Annotated[str, Meta(min_length=1, max_length=KEY_CHARS_MAX)] | None = None
    space: Label = PERSONAL


class Changes(Struct, forbid_unknown_fields=True):
    """The arguments of `Store.edit`. None clears a field."""

    text: str | UnsetType = UNSET
    kind: Label | UnsetType = UNSET
    title: Title | UnsetType | None = UNSET
    importance: Fraction | UnsetType = UNSET
    pinned: bool | UnsetType = UNSET
    tags: Tags | UnsetType | None = UNSET
    project: Label | UnsetType | None = UNSET
    session: Label | UnsetType | None = UNSET
    speaker: Label | UnsetType | None = UNSET
    source: Label | UnsetType | None = UNSET
    at: Time | UnsetType = UNSET
    valid_until: Time | UnsetType | None = UNSET
    parent: Label | UnsetType | None = UNSET
    links: Ids | UnsetType | None = UNSET
    meta: dict[str, Any] | UnsetType | None = UNSET


def parse_draft(arguments: Mapping[str, Any]) -> Draft:
    if not isinstance(arguments, Mapping):
        raise InvalidInput(
            f"A memory to add is a {type(arguments).__name__}, not a dict.",
            'Give each as {"text": ...}, with any other arguments of `add`.',
        )
    draft = checks.parse({k: v for k, v in arguments.items() if v is not None}, Draft)
    _check_values(draft)
    checks.check_label("space", draft.space)
    checks.check_unicode("key", draft.key or "")
    return draft


def parse_changes(arguments: Mapping[str, Any]) -> Changes:
    if not arguments:
        raise InvalidInput("There is nothing to change.", "Name a field, such as the text.")
    changes = checks.parse(arguments, Changes)
    _check_values(changes)
    return changes


def _check_values(values: Draft | Changes) -> None:
    if values.text is not UNSET:
        checks.check_text(values.text)
    for name in _LABELS:
        if (label := getattr(values, name)) not in (None, UNSET):
            checks.check_label(name, label)
    checks.check_time("at", values.at or None)
    checks.check_time("valid_until", values.valid_until or None)
    for tag in values.tags or ():
        checks.check_label("tags", tag)
