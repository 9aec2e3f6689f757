"""hmem's store: entries such as L0001, each the root of a tree of nodes such as L0001.2.1."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import apsw
import msgspec

from hmsync.transfer.readers.database import rows, tables
from hmsync.transfer.records import Item, Reading, Record, Skipped, key_of, shaped
from hmsync.transfer.streams import guarded
from hmsync.transfer.times import parse_time

TABLES = frozenset({"memories", "memory_nodes"})

_KINDS = {
    "C": "convention",
    "D": "decision",
    "E": "error",
    "H": "person",
    "I": "infrastructure",
    "L": "lesson",
    "M": "milestone",
    "N": "navigator",
    "O": "exchange",
    "P": "project",
    "R": "rule",
    "S": "skill",
    "T": "task",
}
# The sections that hmem puts under every new entry of these kinds.
_TEMPLATES = {
    "P": {"Overview", "Codebase", "Pipeline", "Usage", "Context", "Deployment", "Bugs"}
    | {"History", "Protocol", "Tests", "Code Style", "Commits", "Roadmap", "Ideas", "Open tasks"},
    "E": {"Analysis", "Possible fixes", "Fixing attempts", "Solution", "Cause", "Key Learnings"},
    "H": {"Identity", "Work Style", "Priorities", "Preferences"},
}
_REPLACEMENT = re.compile(r"\[✓([A-Z]+\d+(?:\.\d+)*)\]")
# Entry, session, batch, exchange, and then 1 for the user or 2 for the agent.
_MESSAGE = re.compile(r"O\d+(?:\.\d+){3}\.([12])")
_FAVORITE_IMPORTANCE = 0.9


class _Node(msgspec.Struct):
    """An entry or a node: they share most columns."""

    id: str
    created_at: str
    parent_id: str | None = None
    prefix: str = ""
    seq: int = 1
    title: str = ""
    content: str = ""
    updated_at: str | None = None
    links: str = ""
    access_count: int = 0
    obsolete: bool = False
    favorite: bool = False
    irrelevant: bool = False
    pinned: bool = False
    active: bool = False

    @property
    def text(self) -> str:
        """The title is either the start of the body, or words of its own."""
        title, body = self.title.strip(), self.content.strip()
        if " ".join(body.split()).startswith(" ".join(title.rstrip("….").split())):
            return body
        return f"{title}\n\n{body}".strip()


def read(connection: apsw.Connection, reading: Reading) -> Iterator[Item]:
    connection.execute("CREATE INDEX IF NOT EXISTS hmsync_nodes ON memory_nodes (root_id)")
    if "memory_tags" not in tables(connection):
        connection.execute("CREATE TABLE memory_tags (entry_id, tag)")
    connection.execute("CREATE INDEX IF NOT EXISTS hmsync_tags ON memory_tags (entry_id)")
    for row in rows(connection, "FROM memories ORDER BY created_at, id"):
        yield from guarded(partial(_entry, connection, row), None, f"Entry {row.get('id')}")
    for _ in rows(connection, "FROM memory_nodes WHERE root_id NOT IN (SELECT id FROM memories)"):
        yield Skipped("node of a deleted hmem entry")


def _entry(connection: apsw.Connection, row: dict[str, object]) -> Iterator[Item]:
    root = shaped(row | {"content": row.get("level_1", "")}, _Node)
    found = rows(connection, "FROM memory_nodes WHERE root_id = ? ORDER BY seq", root.id)
    nodes = [shaped(node, _Node) for node in found] or _legacy_levels(root, row)
    return _Entry(connection, root, nodes).items()


def _legacy_levels(root: _Node, row: dict[str, object]) -> list[_Node]:
    chain = [root]
    for level in range(2, 6):
        if text := str(row.get(f"level_{level}", "")).strip():
            above = chain[-1].id
            chain.append(_Node(f"{above}.1", root.created_at, above, content=text))
    return chain[1:]


class _Entry:
    def __init__(self, connection: apsw.Connection, root: _Node, nodes: list[_Node]) -> None:
        self._connection = connection
        self._root = root
        self._children: dict[str, list[_Node]] = defaultdict(list)
        ids = {node.id for node in nodes}
        for node in nodes:
            # A child's id extends its parent's, which also rules out cycles.
            parent = node.parent_id or ""
            placed = parent in ids and len(parent) < len(node.id)
            self._children[parent if placed else root.id].append(node)
        # Children before parents, since a section is empty only if all of its children are.
        self._left_out: dict[str, Skipped] = {}
        for node in sorted(nodes, key=lambda node: -len(node.id)):
            if reason := self._reason_to_leave_out(node):
                self._left_out[node.id] = Skipped(reason)
        if root.seq == 0:
            self._left_out[root.id] = Skipped("hmem category header")

    def items(self) -> Iterator[Item]:
        pending: list[tuple[_Node, Record | None]] = [(self._root, None)]
        while pending:
            node, parent = pending.pop()
            item = self._left_out.get(node.id) or self._record(node, parent)
            yield item
            above = item if isinstance(item, Record) else parent
            pending += [(child, above) for child in reversed(self._children[node.id])]

    def _reason_to_leave_out(self, node: _Node) -> str | None:
        children = self._children[node.id]
        title = node.title or node.content
        if (
            title in _TEMPLATES.get(self._root.prefix, ())
            and node.content in ("", title, self._root.content)
            and all(child.id in self._left_out for child in children)
        ):
            return "empty hmem template section"
        if children and _MESSAGE.fullmatch(children[0].id) and node.text == children[0].text:
            return "hmem heading that repeats its question"
        return None if node.text else "empty hmem node"

    def _record(self, node: _Node, parent: Record | None) -> Record:
        message = _MESSAGE.fullmatch(node.id)
        flags = {flag: True for flag in ("favorite", "active", "obsolete") if getattr(node, flag)}
        record = Record(
            key=key_of("hmem", node.id, node.created_at),
            text=node.text,
            title=node.title or None,
            kind=_KINDS.get(self._root.prefix, "note"),
            importance=_FAVORITE_IMPORTANCE if node.favorite else None,
            pinned=node.pinned,
            tags=self._tags(node),
            speaker=message and ("user" if message[1] == "1" else "assistant"),
            at=parse_time(node.created_at),
            meta={"hmem_id": node.id, **flags},
            parent=parent.key if parent else None,
            links=self._keys(re.findall(r'"([^"]+)"', node.links)),
            forgotten=node.irrelevant or bool(parent and parent.forgotten),
            recalls=node.access_count,
        )
        if self._root.prefix == "O":
            record.session = "hmem-" + ".".join(node.id.split(".")[:2])
        if self._root.obsolete:
            marks = _REPLACEMENT.findall(f"{self._root.title} {self._root.content}")
            record.superseded_by = next(iter(self._keys(marks)), None)
            record.valid_until = parse_time(self._root.updated_at or self._root.created_at)
        return record

    def _tags(self, node: _Node) -> list[str]:
        owners = [node.id]
        if node is self._root:
            # hmem files an entry's tags under its first child.
            owners += [child.id for child in self._children[node.id][:1]] + list(self._left_out)
        found = (
            str(row.get("tag", "")).removeprefix("#")
            for owner in owners
            for row in rows(self._connection, "FROM memory_tags WHERE entry_id = ?", owner)
        )
        return sorted(set(found) - {""})

    def _keys(self, ids: list[str]) -> list[str]:
        """Every hmem store has an L0001, so a key also holds the time of creation."""
        return [
            key_of("hmem", row["id"], row.get("created_at"))
            for id_ in ids
            for table in ("memories", "memory_nodes")
            for row in rows(self._connection, f"FROM {table} WHERE id = ?", id_)
        ]
