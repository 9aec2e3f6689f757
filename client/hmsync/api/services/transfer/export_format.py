"""A memory's edits as readable JSON, and back. This is a stored format.

An edit that comes back unchanged has the bytes, and so the id, that it had. That is why an export
merges with a store that holds some of it, as sync would.
"""

from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import Any

import msgspec

from hmsync.api.services.transfer.records import Unreadable, shaped
from hmsync.model.edits import Edit, MalformedEdit, decode_foreign_edit, edit_id
from hmsync.model.filters import Scope

_POINTERS = ("parent", "superseded_by")
_POINTER_LISTS = ("links", "derived_from", "distinct_from")
DAMAGED = 'Its "edits" are damaged. Export it again.'

Json = dict[str, Any]


class _Written(msgspec.Struct):
    id: str
    nonce: str
    supersedes: list[str] = []
    fields: Json = {}
    added: dict[str, list[str]] = {}
    removed: dict[str, list[str]] = {}


def edit_to_json(body: bytes) -> Json:
    """Decoded without a schema, to keep the order of its keys and any that a later version adds."""
    edit: Json = msgspec.msgpack.decode(body)
    del edit["memory"]
    edit["nonce"] = edit["nonce"].hex()
    if "supersedes" in edit:
        edit["supersedes"] = [id_.hex() for id_ in edit["supersedes"]]
    return {"id": edit_id(body).hex(), **edit}


def edits_from_json(
    written: list[Json], memory: str, rename: Callable[[str], str], scope: Scope
) -> list[tuple[Edit, bytes]]:
    """The edits of `memory`, given to `scope`, with each memory that they name renamed."""
    shapes = [shaped(edit, _Written) for edit in written]
    by_label = {shape.id: edit for shape, edit in zip(shapes, written, strict=True)}
    new_ids: dict[str, bytes] = {}
    edits = []
    try:
        order = TopologicalSorter({shape.id: shape.supersedes for shape in shapes}).static_order()
        for label in filter(by_label.__contains__, order):
            edit = {"memory": rename(memory)} | _without(by_label[label], "id", "memory")
            body = msgspec.msgpack.encode(_restored(edit, new_ids, rename, scope))
            new_ids[label] = edit_id(body)
            edits.append((decode_foreign_edit(body), body))
    except (CycleError, MalformedEdit, ValueError, OverflowError, RecursionError):
        raise Unreadable(DAMAGED) from None
    return edits


def _restored(
    edit: Json, new_ids: dict[str, bytes], rename: Callable[[str], str], scope: Scope
) -> Json:
    edit["nonce"] = bytes.fromhex(edit["nonce"])
    if "supersedes" in edit:
        edit["supersedes"] = [new_ids.get(id_) or bytes.fromhex(id_) for id_ in edit["supersedes"]]
    fields = edit.get("fields", {})
    for name in _POINTERS:
        if isinstance(fields.get(name), str):
            fields[name] = rename(fields[name])
    for members in (edit.get("added", {}), edit.get("removed", {})):
        for name in members.keys() & _POINTER_LISTS:
            members[name] = [rename(id_) for id_ in members[name]]
    for name, value in msgspec.structs.asdict(scope).items():
        if name in fields or (value and "text" in fields and not edit.get("supersedes")):
            fields[name] = value
    return edit


def _without(edit: Json, *names: str) -> Json:
    return {name: value for name, value in edit.items() if name not in names}
