"""The calls of `Store` that write and read memories by id."""

import builtins
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

from hmsync.api.corrections import CorrectionCalls
from hmsync.api.team_writes import TeamWrites
from hmsync.model.checks import check_count
from hmsync.model.drafts import Draft, parse_changes, parse_draft
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.filters import OWNER, Filters
from hmsync.model.limits import BATCH_MEMORIES_MAX
from hmsync.model.memory import Memory, Tree, offer_candidates
from hmsync.model.versions import check_version
from hmsync.recall.importance import detect_importance
from hmsync.storage import lineage
from hmsync.storage.reader import MemoryRef


class MemoryCalls(CorrectionCalls):
    def add(
        self,
        text: str,
        *,
        kind: str = "note",
        title: str | None = None,
        importance: float | None = None,
        pinned: bool = False,
        tags: Sequence[str] | None = None,
        project: str | None = None,
        session: str | None = None,
        speaker: str | None = None,
        source: str | None = None,
        at: datetime | None = None,
        valid_until: datetime | None = None,
        parent: str | None = None,
        links: Sequence[str] | None = None,
        derived_from: Sequence[str] | None = None,
        meta: Mapping[str, Any] | None = None,
        replaces: str | None = None,
        key: str | None = None,
        space: str | None = None,
    ) -> Memory:
        """Remember `text`. It is on disk, and found by keyword, when this returns.

        `replaces` is the id of a memory that this one supersedes. A `key` names the memory on
        every device: adding the same text under it again changes nothing, and another text
        becomes its new version. A memory is forgotten or purged with those in `derived_from`.
        Where `space` requires review, the memory is proposed to it, and is personal meanwhile.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        [memory] = self._add([parse_draft(self._placed(arguments))])
        offer_candidates(memory, self.candidates)
        return memory

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Memory]:
        """Add each dict of `add`'s arguments, in one transaction: all of them or none."""
        if not isinstance(items, Iterable):
            raise InvalidInput("`add_many` takes an iterable of dicts.", "Pass a list.")
        drafts = []
        for number, item in enumerate(islice(items, BATCH_MEMORIES_MAX + 1), start=1):
            try:
                drafts.append(parse_draft(self._placed(item)))
            except InvalidInput as error:
                problem = f"Nothing was added, because of item {number}: {error.problem}"
                refused = InvalidInput(problem, error.next_step, error.field)
                refused.item = number - 1
                raise refused from None
        if len(drafts) > BATCH_MEMORIES_MAX:
            raise InvalidInput(
                f"One call adds at most {BATCH_MEMORIES_MAX:,} memories.", "Add them in batches."
            )
        return self._add(drafts)

    def get(self, id: str) -> Memory:
        """The memory whose id is or starts with `id`, whatever its status."""
        core = self._synced_device().core
        with core.db.read():
            if passing := self._device.lifecycle.short_term.get(id, self._scope):
                return passing
            return core.reader.memory(core.reader.find(id, self._scope).row)

    def list(
        self, *, limit: int | None = None, offset: int = 0, **filters: Any
    ) -> builtins.list[Memory]:
        """The active memories, newest first, or those that the filters pick."""
        check_count("limit", 0 if limit is None else limit)
        check_count("offset", offset)
        chosen = self._kept(filters)
        if passing := self._short_term(chosen):
            memories = [*passing, *self._synced_device().core.reader.matching(chosen)]
            return memories[offset:][:limit]
        return self._synced_device().core.reader.matching(chosen, limit, offset)

    def count(self, **filters: Any) -> int:
        """How many memories `list` has for these filters."""
        chosen = self._kept(filters)
        return len(self._short_term(chosen)) + self._synced_device().core.reader.count(chosen)

    def tree(self, id: str, *, depth: int = lineage.TREE_DEPTH_MAX) -> Tree:
        """A memory with the active ones under it, oldest first, `depth` levels down."""
        check_count("depth", depth, lineage.TREE_DEPTH_MAX)
        return lineage.tree(self._synced_device().core, id, self._scope, depth)

    def history(self, id: str) -> builtins.list[Memory]:
        """Every version of a memory, and of those it replaced or was replaced by, oldest first."""
        return lineage.history(self._synced_device().core, id, self._scope)

    def derived(self, id: str) -> builtins.list[Memory]:
        """The memories that were drawn straight from this one, whatever their status."""
        return lineage.derived(self._synced_device().core, id, self._scope)

    def edit(self, id: str, *, version: str | None = None, **fields: Any) -> Memory:
        """Change fields that `add` takes. None clears one. A new text settles a conflict.

        Given the `version` that you read, it raises `ChangedMeanwhile` if that is out of date.
        """
        changes = parse_changes(fields)
        place = self._find(id)
        with self._unchanged(place, version), self._device.core.db.write():
            old_text = self._device.core.writer.state(place).text
            self._device.core.writer.edit(place, changes)
            TeamWrites(self._device).follow_edit(place, old_text)
            return self._memory(place)

    def forget(self, id: str, *, purge: bool = False, version: str | None = None) -> Memory:
        """Hide a memory and what was derived from it, until `restore`.

        With `purge`, erase them for good, here and on every device and relay. `version` is as
        for `edit`.
        """
        if passing := self._forget_short_term(id, purge):
            return passing
        place = self._find(id)
        if not purge:
            with self._unchanged(place, version):
                self._device.core.writer.forget(place)
                return self._memory(place)
        sync = self._synced_device().sync  # others may have written in it, or locked it
        memory = self._memory(place)
        check_version(memory, version)
        sync.purge([place])
        memory.status = "forgotten"
        return memory

    def restore(self, id: str) -> Memory:
        """Bring back a forgotten memory, or make a superseded one current again.

        One that `purged` lists comes back as a copy with a new id, as does what derived from it.
        """
        try:
            place = self._find(id)
        except NotFound:
            if self._scope == OWNER and (copy := self._device.sync.restore_purged(id)):
                return self._memory(self._find(copy))
            raise
        self._device.core.writer.restore(place)
        return self._memory(place)

    @contextmanager
    def _unchanged(self, place: MemoryRef, version: str | None) -> Iterator[None]:
        """Given a version, the block shares a transaction with the check of it."""
        if version is None:
            yield
            return
        with self._device.core.db.write():
            check_version(self._memory(place), version)
            yield

    def _short_term(self, filters: Filters) -> builtins.list[Memory]:
        """Layers 0 and 1 are listed only when asked for."""
        return [] if filters.layer is None else self._device.lifecycle.short_term.matching(filters)

    def _forget_short_term(self, id: str, purge: bool) -> Memory | None:
        dropped = self._device.lifecycle.short_term.drop(id, self._scope)
        if dropped and purge:
            self._device.core.eraser.secure_vacuum()
        return dropped

    def _add(self, drafts: builtins.list[Draft]) -> builtins.list[Memory]:
        for draft in drafts:
            if draft.importance is None:
                draft.importance = detect_importance(draft.text, draft.kind)
        core, team = self._device.core, TeamWrites(self._device)
        if self._scope != OWNER or not team.concern(drafts):
            return core.writer.add_and_read(drafts, self._scope)
        with core.db.write():
            return [self._memory(ref) for ref in team.add(drafts)]
