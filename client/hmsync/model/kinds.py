"""Layers, and the kinds of memory that live in each."""

from collections.abc import Sequence
from enum import IntEnum

from hmsync.model.errors import InvalidInput


class Layer(IntEnum):
    SENSORY = 0
    WORKING = 1
    EPISODIC = 2
    SEMANTIC = 3
    ARCHIVE = 4
    PROCEDURAL = 5
    META = 6


BUILT_IN_KINDS: dict[str, Layer] = {
    "note": Layer.EPISODIC,
    "exchange": Layer.EPISODIC,
    "error": Layer.EPISODIC,
    "task": Layer.EPISODIC,
    "milestone": Layer.EPISODIC,
    "fact": Layer.SEMANTIC,
    "decision": Layer.SEMANTIC,
    "lesson": Layer.SEMANTIC,
    "rule": Layer.SEMANTIC,
    "convention": Layer.SEMANTIC,
    "preference": Layer.SEMANTIC,
    "person": Layer.SEMANTIC,
    "infrastructure": Layer.SEMANTIC,
    "navigator": Layer.SEMANTIC,
    "project": Layer.SEMANTIC,
    "skill": Layer.PROCEDURAL,
}

# What the store knows about itself, rather than what it was told.
META_KINDS = ("policy", "pattern", "gap")


def layer_of(kind: str, custom_kinds: Sequence[str]) -> Layer:
    if kind in BUILT_IN_KINDS:
        return BUILT_IN_KINDS[kind]
    if kind in META_KINDS:
        return Layer.META
    if kind in custom_kinds:
        return Layer.SEMANTIC
    raise InvalidInput(
        f"There is no kind {kind!r}.",
        f"Use one of {', '.join([*BUILT_IN_KINDS, *custom_kinds])}, "
        "or add it to `kinds` in settings.toml.",
        "kind",
    )
