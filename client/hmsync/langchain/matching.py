"""LangGraph's filters on items and namespaces."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from hmsync.model.errors import InvalidInput

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def value_matches(value: object, wanted: object) -> bool:
    """A dict asks for some fields, or applies operators. Anything else asks for equality."""
    if isinstance(wanted, Mapping):
        return all(_meets(value, name, part) for name, part in wanted.items())
    if isinstance(wanted, list | tuple):
        return (
            isinstance(value, list)
            and len(value) == len(wanted)
            and all(map(value_matches, value, wanted))
        )
    return value == wanted


def namespace_matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    path = condition.path
    start = 0 if condition.match_type == "prefix" else len(namespace) - len(path)
    return len(path) <= len(namespace) and all(
        wanted in ("*", label) for wanted, label in zip(path, namespace[start:], strict=False)
    )


def _meets(value: object, name: str, wanted: object) -> bool:
    if not name.startswith("$"):
        return isinstance(value, Mapping) and value_matches(value.get(name), wanted)
    if name not in _OPERATORS:
        raise InvalidInput(f"`filter` has no operator {name}.", f"Use {', '.join(_OPERATORS)}.")
    try:
        return _OPERATORS[name](value, wanted)
    except TypeError:  # a missing field, or one of another type, is neither more nor less
        return False
