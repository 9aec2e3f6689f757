"""TOML, edited through tomlkit's document, which remembers the layout."""

from difflib import ndiff
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from hmsync.agents.hosts.formats import Keys


class Toml:
    def load(self, text: str) -> Any:
        try:
            return tomlkit.parse(text).unwrap()
        except tomlkit.exceptions.TOMLKitError as error:
            raise ValueError(str(error)) from error

    def put(self, text: str, keys: Keys, value: Any) -> str:
        document = tomlkit.parse(text)
        parent = _parent(document, keys)
        if (
            isinstance(value, dict)
            and keys[-1] not in parent
            and not isinstance(parent, InlineTable)
        ):
            # At the end, a new table parts no comment from the table that it introduces.
            table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(keys), value))
            return text.removesuffix("\n") + "\n\n" + table if text else table
        parent[keys[-1]] = value
        return document.as_string()

    def remove(self, text: str, keys: Keys) -> str:
        document = tomlkit.parse(text)
        del _parent(document, keys)[keys[-1]]
        # To tomlkit, the comments that introduce the next table are part of the removed one.
        lines = ndiff(text.split("\n"), document.as_string().split("\n"))
        kept = [line[2:] for line in lines if line[0] in " +" or _is_lost_comment(line)]
        return "\n".join(kept).rstrip("\n") + "\n" if any(kept) else ""


def _parent(document: Any, keys: Keys) -> Any:
    return reduce(getitem, keys[:-1], document)


def _is_lost_comment(line: str) -> bool:
    return line[0] == "-" and line[2:].lstrip().startswith("#")
