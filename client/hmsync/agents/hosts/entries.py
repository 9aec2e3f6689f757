"""The entries that hmsync keeps in a host's settings. Each adds and removes only itself."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from hmsync.agents.hosts.formats import Data

_OUR_HOOK = re.compile(
    r"""(?:^|[\s/\\'"])hmsync(?:\.exe)?['"]? (?:--home .+ )?hook [\w-]+$""", re.I
)


class Entry(Protocol):
    def add(self, settings: Data) -> None: ...

    def remove(self, settings: Data) -> None: ...


def runs_our_hook(handler: Any) -> bool:
    if not isinstance(handler, dict):
        return False
    arguments = handler.get("args")
    words = [handler.get("command", ""), *(arguments if isinstance(arguments, list) else ())]
    return _OUR_HOOK.search(" ".join(map(str, words))) is not None


@dataclass(frozen=True)
class Server:
    """The MCP server. Keys, flags and variables that the user added to it outlive an update."""

    section: str
    definition: Data

    def add(self, settings: Data) -> None:
        server = _child(_child(settings, self.section, dict), "hmsync", dict)
        for key, value in self.definition.items():
            old = server.get(key)
            if isinstance(value, dict) and isinstance(old, dict):
                value = value | old
            elif key == "env_vars" and isinstance(old, list):
                value = old + [name for name in value if name not in old]
            elif isinstance(value, list) and isinstance(old, list) and value[-1] in old:
                value = value + old[old.index(value[-1]) + 1 :]
            server[key] = value

    def remove(self, settings: Data) -> None:
        _drop(settings, (self.section, "hmsync"))


@dataclass(frozen=True)
class Hook:
    """A handler of one event. An update keeps its position, by which Codex remembers trust."""

    event: str
    handler: Data
    matcher: str = ""  # a pattern for the names of the tools that it is run for
    grouped: bool = True

    def add(self, settings: Data) -> None:
        listed = _child(_child(settings, "hooks", dict), self.event, list)
        ours = [h for handlers in self._lists(listed) for h in handlers if runs_our_hook(h)]
        matcher = {"matcher": self.matcher} if self.matcher else {}
        if ours:
            ours[0].update(self.handler if self.grouped else self.handler | matcher)
            self._filter(listed, lambda handler: handler is ours[0] or not runs_our_hook(handler))
            for group in listed:
                if _at(group, ("hooks",)) == ours[:1]:  # Another's handler keeps its matcher.
                    group.update(matcher)
        else:
            listed.append(
                matcher | ({"hooks": [{**self.handler}]} if self.grouped else self.handler)
            )

    def remove(self, settings: Data) -> None:
        listed = _at(settings, ("hooks", self.event))
        if isinstance(listed, list) and listed:
            self._filter(listed, lambda handler: not runs_our_hook(handler))
            if not listed:
                _drop(settings, ("hooks", self.event))

    def _lists(self, listed: list[Any]) -> list[list[Any]]:
        groups = [_at(group, ("hooks",)) for group in listed] if self.grouped else [listed]
        return [handlers for handlers in groups if isinstance(handlers, list) and handlers]

    def _filter(self, listed: list[Any], keep: Callable[[Any], bool]) -> None:
        for handlers in self._lists(listed):
            handlers[:] = filter(keep, handlers)
            if not handlers:
                listed[:] = [group for group in listed if _at(group, ("hooks",)) is not handlers]


@dataclass(frozen=True)
class Slot:
    """A setting with room for one value, which hmsync takes only if it is free."""

    keys: tuple[str, ...]
    value: Any
    is_ours: Callable[[Any], bool]

    def is_taken(self, settings: Data) -> bool:
        value = _at(settings, self.keys)
        return bool(value) and not self.is_ours(value)

    def add(self, settings: Data) -> None:
        if self.is_taken(settings):
            return
        for key in self.keys[:-1]:
            settings = _child(settings, key, dict)
        old = settings.get(self.keys[-1])
        settings[self.keys[-1]] = old | self.value if isinstance(old, dict) else self.value

    def remove(self, settings: Data) -> None:
        if self.is_ours(_at(settings, self.keys)):
            _drop(settings, self.keys)


@dataclass(frozen=True)
class Required:
    """A value without which the host rejects the file. It stays for the file's other users."""

    key: str
    value: Any

    def add(self, settings: Data) -> None:
        settings.setdefault(self.key, self.value)

    def remove(self, settings: Data) -> None:
        pass


def _child(parent: Data, key: str, kind: type) -> Any:
    if parent.get(key) is None:
        parent[key] = kind()
    if not isinstance(parent[key], kind):
        raise ValueError(f"`{key}` should be {'a list' if kind is list else 'a set of keys'}")
    return parent[key]


def _at(value: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _drop(settings: Data, keys: tuple[str, ...]) -> None:
    """Removes a key, and the parents that this leaves empty."""
    parent = _at(settings, keys[:-1])
    if isinstance(parent, dict) and keys[-1] in parent:
        del parent[keys[-1]]
        if not parent and len(keys) > 1:
            _drop(settings, keys[:-1])
