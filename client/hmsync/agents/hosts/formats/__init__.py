"""Changes data in a settings file, and leaves the rest of its text as the user wrote it.

Read `rewrite`, below, first. Each module provides a `Format` for one syntax.
"""

from collections.abc import Iterator
from typing import Any, Protocol

Data = dict[str, Any]
Keys = tuple[str | int, ...]


class Format(Protocol):
    """A file syntax. Each call raises `ValueError` for text that is not valid in it."""

    def load(self, text: str) -> Any: ...

    def put(self, text: str, keys: Keys, value: Any) -> str: ...

    def remove(self, text: str, keys: Keys) -> str: ...


_GONE = object()


def rewrite(syntax: Format, text: str, wanted: Data) -> str:
    """Returns `text` with the fewest edits that make it hold `wanted`."""
    for keys, value in _differences((), syntax.load(text), wanted):
        text = syntax.remove(text, keys) if value is _GONE else syntax.put(text, keys, value)
    if syntax.load(text) != wanted:
        raise ValueError("its layout is too unusual to edit safely")
    return text


def _differences(keys: Keys, old: Any, new: Any) -> Iterator[tuple[Keys, Any]]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            yield from _differences((*keys, key), old.get(key, _GONE), value)
        yield from (((*keys, key), _GONE) for key in old if key not in new)
    elif _holds_objects(old) and _holds_objects(new):
        yield from _list_differences(keys, list(old), new)
    else:
        yield keys, new


def _list_differences(keys: Keys, old: list[Any], new: list[Any]) -> Iterator[tuple[Keys, Any]]:
    for index, item in enumerate(new):
        while len(old) > len(new) and old[index] != item:
            del old[index]
            yield (*keys, index), _GONE
        yield from _differences((*keys, index), old[index] if index < len(old) else _GONE, item)
    for _ in old[len(new) :]:
        yield (*keys, len(new)), _GONE


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
