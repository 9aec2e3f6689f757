"""A LangGraph `BaseStore` whose items are memories: encrypted, synced and searchable."""

import asyncio
import hashlib
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

import msgspec
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from hmsync.api.application_store import ApplicationStore
from hmsync.langchain.matching import namespace_matches, value_matches
from hmsync.model.checks import meta_to_json
from hmsync.model.memory import Memory

SOURCE = "langgraph"

_INDEXED = "langgraph-indexed"
_PAGE_ITEMS = 500
_RANKED_ITEMS_MAX = 1_000


class ItemStore(BaseStore):
    """Made by `Store.langgraph`. An item's words are a memory's text, and the rest its `meta`."""

    def __init__(self, store: ApplicationStore, space: str) -> None:
        self._store = store
        self._where: dict[str, Any] = {"space": space, "source": SOURCE}

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        match op:
            case GetOp():
                memory = self._find(op.namespace, op.key)
                return Item(**_item_fields(memory)) if memory else None
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._namespaces(op)
            case PutOp(value=None):
                if memory := self._find(op.namespace, op.key):
                    self._store.forget(memory.id)
            case PutOp():
                self._put(op)
        return None

    def _find(self, namespace: tuple[str, ...], key: str) -> Memory | None:
        found = self._store.list(tags=[_item_tag(namespace, key)], limit=1, **self._where)
        return found[0] if found else None

    def _put(self, op: PutOp) -> None:
        fields = _memory_fields(op)
        key = _item_tag(op.namespace, op.key)
        memory = self._find(op.namespace, op.key) or self._store.add(
            **fields, key=key, **self._where
        )
        self._store.edit(memory.id, **fields)  # writes nothing if they are the same
        if memory.status != "active":
            self._store.restore(memory.id)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        tags = _prefix_tags(op.namespace_prefix)[-1:]
        scored: Iterable[tuple[Memory, float | None]]
        if op.query:
            limit = _RANKED_ITEMS_MAX if op.filter else min(op.offset + op.limit, _RANKED_ITEMS_MAX)
            hits = self._store.search(
                op.query, limit=limit, reinforce=False, tags=[*tags, _INDEXED], **self._where
            )
            scored = ((hit.memory, hit.score) for hit in hits)
        else:
            scored = ((memory, None) for memory in self._scan(tags))
        items = (SearchItem(**_item_fields(memory), score=score) for memory, score in scored)
        matching = (item for item in items if value_matches(item.value, op.filter or {}))
        return list(islice(matching, op.offset, op.offset + op.limit))

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        namespaces = {tuple(memory.meta["namespace"]) for memory in self._scan([])}
        matching = {
            namespace[: op.max_depth]
            for namespace in namespaces
            if all(namespace_matches(namespace, each) for each in op.match_conditions or ())
        }
        return sorted(matching)[op.offset : op.offset + op.limit]

    def _scan(self, tags: list[str]) -> Iterator[Memory]:
        for offset in count(0, _PAGE_ITEMS):
            page = self._store.list(tags=tags, limit=_PAGE_ITEMS, offset=offset, **self._where)
            yield from page
            if len(page) < _PAGE_ITEMS:
                return


def _memory_fields(op: PutOp) -> dict[str, Any]:
    value = dict(op.value or {})
    meta = {"namespace": list(op.namespace), "key": op.key, "value": value}
    meta_to_json(meta)  # refuses what is not JSON, before it is walked
    if op.index is None:
        words = list(_strings(value))
    else:
        words = [text for path in op.index or () for text in get_text_at_path(value, path)]
    tags = [*_prefix_tags(op.namespace), _item_tag(op.namespace, op.key)]
    if text := "\n".join(words).strip():
        return {"text": text, "meta": meta, "tags": [*tags, _INDEXED]}
    return {"text": f"LangGraph item {op.key}", "meta": meta, "tags": tags}


def _item_fields(memory: Memory) -> dict[str, Any]:
    stored = {name: memory.meta[name] for name in ("namespace", "key", "value")}
    stored["namespace"] = tuple(stored["namespace"])
    return {**stored, "created_at": memory.at, "updated_at": memory.updated_at}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _prefix_tags(namespace: tuple[str, ...]) -> list[str]:
    return [f"langgraph-in:{_digest(namespace[: end + 1])}" for end in range(len(namespace))]


def _item_tag(namespace: tuple[str, ...], key: str) -> str:
    return f"langgraph-item:{_digest((*namespace, key))}"


def _digest(labels: tuple[str, ...]) -> str:
    """Labels may be any text of any length, and a tag may not."""
    return hashlib.sha256(msgspec.msgpack.encode(labels)).hexdigest()[:32]
