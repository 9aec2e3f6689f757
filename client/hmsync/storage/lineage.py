"""A memory's surroundings: the versions before and after it, and the tree under it."""

from itertools import groupby

from msgspec.structs import replace

from hmsync.model.edits import Edit
from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import Memory, Revision, Tree, title_of
from hmsync.model.times import from_micros
from hmsync.storage import authorship
from hmsync.storage.core import Core
from hmsync.storage.fold import text_versions
from hmsync.storage.reader import MemoryRef

TREE_DEPTH_MAX = 100

_DERIVED = """
    SELECT row FROM memories
    WHERE row IN (SELECT row FROM members WHERE name = 'derived_from' AND value = ?)
    AND +space = ? AND +namespace = ? AND +user = ? ORDER BY at, id
"""

# From the last correction back, so that each memory comes before the one that replaced it.
_LINEAGE = """
    WITH RECURSIVE later (id, successor) AS (
        SELECT id, superseded_by FROM memories WHERE row = :row
        UNION
        SELECT m.id, m.superseded_by FROM later CROSS JOIN memories AS m
        WHERE m.id = later.successor AND m.space = :space
    ), earlier (id, distance) AS (
        SELECT id, 0 FROM later WHERE successor IS NULL OR successor NOT IN (SELECT id FROM later)
        UNION
        SELECT m.id, distance + 1 FROM earlier CROSS JOIN memories AS m
        WHERE m.superseded_by = earlier.id AND m.space = :space
    )
    SELECT m.row, m.space, m.id FROM earlier CROSS JOIN memories AS m
    WHERE m.id = earlier.id AND m.space = :space AND m.user = :user AND m.namespace = :namespace
    ORDER BY distance DESC, m.at, m.id
"""


def history(core: Core, id: str, scope: Scope) -> list[Memory]:
    """Every text that a memory and its corrections have had, oldest first."""
    with core.db.read() as connection:
        ref = core.reader.find(id, scope)
        values = {**ref._asdict(), "user": scope.user, "namespace": scope.namespace}
        lineage = [MemoryRef(*row) for row in connection.execute(_LINEAGE, values)]
        return [version for member in lineage for version in _versions(core, member)]


def tree(core: Core, id: str, scope: Scope, depth: int) -> Tree:
    with core.db.read():
        return _tree(core, core.reader.memory(core.reader.find(id, scope).row), scope, depth)


def _versions(core: Core, ref: MemoryRef) -> list[Memory]:
    current = core.reader.memory(ref.row)
    written = text_versions(core.ledger.edits(ref.space, ref.id))
    # Devices that create one keyed memory each write its text; that is still one version.
    texts = [next(same) for _, same in groupby(written, lambda each: each.edit.fields["text"])]
    if texts[-1].edit.fields["text"] == current.text:
        texts.pop()
    editors = _editors(core, ref, current)
    follows_text = current.title == title_of(current.text)
    earlier = [
        replace(
            current,
            text=edit.fields["text"],
            title=title_of(edit.fields["text"]) if follows_text else current.title,
            status="superseded",
            conflict=[],
            updated_at=from_micros(edit.time),
            edited_by=editors.get(id, []),
            forgotten_by=None,
        )
        for id, edit, _ in texts
    ]
    return [*earlier, current]


def _editors(core: Core, ref: MemoryRef, memory: Memory) -> dict[bytes, list[str]]:
    """For each edit that someone but the author made, their name."""
    if not memory.edited_by:
        return {}
    with core.db.read() as connection:
        edits = authorship.edits_of(connection, ref.space, ref.id)
    return {id: [name] for id, (name, _) in edits.items() if name != memory.author}


def revisions(core: Core, id: str, scope: Scope) -> list[Revision]:
    """Each change to a memory, oldest first. Recalls are left out."""
    with core.db.read() as connection:
        ref = core.reader.find(id, scope)
        edits = authorship.edits_of(connection, ref.space, ref.id).values()
    return [
        Revision(name, from_micros(edit.time), what)
        for name, edit in sorted(edits, key=lambda each: each.edit.time)
        if (what := _describe(edit))
    ]


def _describe(edit: Edit) -> str:
    if edit.creates:
        return "created it"
    switches = {"forgotten": ("restored it", "forgot it"), "pinned": ("unpinned it", "pinned it")}
    done = [words[bool(edit.fields.get(n))] for n, words in switches.items() if n in edit.fields]
    changed = {*edit.fields, *edit.added, *edit.removed} - {*switches, "user", "namespace"}
    names = ", ".join(sorted(name.replace("_", " ") for name in changed))
    return "; ".join([*done, *([f"changed {names}"] if names else [])])


def _tree(core: Core, memory: Memory, scope: Scope, depth: int) -> Tree:
    under = Filters(parent=memory.id, scope=scope)
    if depth == 0:
        return Tree(memory, [], core.reader.count(under))
    children = core.reader.matching(under, newest_first=False)
    return Tree(memory, [_tree(core, child, scope, depth - 1) for child in children], len(children))


def derived(core: Core, id: str, scope: Scope) -> list[Memory]:
    with core.db.read() as connection:
        ref = core.reader.find(id, scope)
        rows = connection.execute(_DERIVED, (ref.id, ref.space, scope.namespace, scope.user))
        return list(core.reader.memories(row for (row,) in rows).values())
