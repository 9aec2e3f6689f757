"""Reads a Markdown outline as a tree."""

import re
from dataclasses import dataclass

from hmsync.model.errors import InvalidInput

NODES_MAX = 1_000

_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_BULLET = re.compile(r"( *)(?:[-*+]|\d{1,3}[.)]) +(\S.*)")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_BULLET_RANK = 10  # Below every heading.


@dataclass
class Node:
    lines: list[str]
    rank: int
    parent: int | None  # An earlier node's position.

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def parse_outline(outline: str) -> list[Node]:
    """Each heading and bullet is a node. Other lines belong to the node above them."""
    nodes: list[Node] = []
    in_code = False
    for line in outline.strip().splitlines():
        in_code ^= bool(_FENCE.match(line))
        if start := None if in_code else _node_start(line):
            rank, text = start
            nodes.append(Node([text], rank, _parent(nodes, rank)))
        elif nodes:
            nodes[-1].lines.append(line)
        else:
            nodes.append(Node([line], 0, None))
        if len(nodes) > NODES_MAX:
            raise InvalidInput(f"An outline has at most {NODES_MAX:,} items.", "Store it in parts.")
    if not nodes:
        raise InvalidInput("The outline is empty.", "Give it a heading and some bullets.")
    return nodes


def _node_start(line: str) -> tuple[int, str] | None:
    if heading := _HEADING.fullmatch(line):
        return len(heading[1]), heading[2]
    if bullet := _BULLET.fullmatch(line.expandtabs(4)):
        return _BULLET_RANK + len(bullet[1]), bullet[2]
    return None


def _parent(nodes: list[Node], rank: int) -> int | None:
    position = len(nodes) - 1 if nodes else None
    while position is not None and nodes[position].rank >= rank:
        position = nodes[position].parent
    return position
