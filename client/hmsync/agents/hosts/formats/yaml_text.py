"""YAML, edited in place. Dumping a whole document would restyle the user's own values."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from hmsync.agents.hosts.formats import Keys

_INDENTED_COMMENT = re.compile(r".*\n+ +#")


class Yaml:
    def load(self, text: str) -> Any:
        """A section with nothing under it counts as absent."""
        with _explained():
            data = _yaml().load(text)
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return {} if data is None else data

    def put(self, text: str, keys: Keys, value: Any) -> str:
        pairs = _pairs_along(text, keys)
        if len(pairs) == len(keys):
            return _replace(text, pairs[-1], _dump({keys[-1]: value}))
        if not pairs:
            return (text.removesuffix("\n") + "\n" if text else "") + _dump({keys[0]: value}) + "\n"
        key, node = pairs[-1]
        if not _is_block(node):
            data, parent = self._subtree(text, keys, len(pairs))
            parent[keys[-1]] = value
            return _replace(text, pairs[-1], _dump(data))
        line_end = text.index("\n", key.end_mark.index)
        added = _indented("\n" + _dump({keys[-1]: value}), node.value[0][0])
        return text[:line_end] + added + text[line_end:]

    def remove(self, text: str, keys: Keys) -> str:
        pairs = _pairs_along(text, keys)
        if len(pairs) == len(keys):
            # Comments that stand under a section keep its name, or they could join the value above.
            keeps_name = len(keys) == 1 and _INDENTED_COMMENT.match(text, _end(pairs[0][1]))
            return _replace(text, pairs[-1], f"{keys[0]}:" if keeps_name else "")
        if not pairs:
            raise ValueError("it is not written as a block of keys")
        data, parent = self._subtree(text, keys, len(pairs))
        del parent[keys[-1]]
        return _replace(text, pairs[-1], _dump(data))

    def _subtree(self, text: str, keys: Keys, depth: int) -> tuple[Any, Any]:
        """The pair at `depth`, which is to be written again, and the parent of `keys` in it."""
        levels = [self.load(text)]
        for key in keys[:-1]:
            levels.append(levels[-1][key])
        return {keys[depth - 1]: levels[depth]}, levels[-1]


@contextmanager
def _explained() -> Iterator[None]:
    """The library's own message quotes the file, which may hold a key."""
    try:
        yield
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(
            "its YAML is broken or unusual" + (f" at line {mark.line + 1}" if mark else "")
        ) from None


def _pairs_along(text: str, keys: Keys) -> list[tuple[Any, Any]]:
    """The key and value nodes on the way to `keys`, as far as block mappings lead."""
    with _explained():
        pairs, node = [], _yaml().compose(text)
    for name in keys:
        found = [pair for pair in node.value if pair[0].value == name] if _is_block(node) else []
        if not found:
            break
        pairs.append(found[0])
        node = found[0][1]
    return pairs


def _replace(text: str, pair: tuple[Any, Any], written: str) -> str:
    key, node = pair
    start, end = key.start_mark.index, max(_end(node), key.end_mark.index + 1)
    notes = [line for line in text[start:end].split("\n") if line.lstrip().startswith("#")]
    rest, newline, after = text[end:].partition("\n")
    line = text[start - key.start_mark.column : start] + _indented(written, key) + rest
    lines = [*notes, line] if line.strip() else notes
    return text[: start - key.start_mark.column] + "\n".join(lines) + newline * bool(lines) + after


def _end(node: Any) -> int:
    """Where a value's own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        is_empty = isinstance(node, ScalarNode) and not node.value and not node.style
        return 0 if is_empty else int(node.end_mark.index)
    if isinstance(node, MappingNode):
        key, value = node.value[-1]
        return max(_end(value), int(key.end_mark.index) + 1)
    return _end(node.value[-1])


def _is_block(node: Any) -> bool:
    return isinstance(node, MappingNode) and not node.flow_style


def _indented(written: str, key: Any) -> str:
    return written.replace("\n", "\n" + " " * int(key.start_mark.column))


def _dump(data: Any) -> str:
    stream = io.StringIO()
    _yaml().dump(data, stream)
    return stream.getvalue().rstrip("\n")


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.width = 4096
    yaml.representer.sort_base_mapping_type_on_output = False
    return yaml
