"""Plans one group's sleep over the memories that are new or changed. It only reads."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from hmsync.lifecycle.pacing import yielding
from hmsync.lifecycle.reports import PolicyValue
from hmsync.lifecycle.sleep import plan_extraction
from hmsync.lifecycle.sleep.cascade import cascade_steps
from hmsync.lifecycle.sleep.pairing import TermIndex, Terms, terms_of
from hmsync.lifecycle.sleep.plan_cleanup import cleanup_steps
from hmsync.lifecycle.sleep.plan_errors import error_steps
from hmsync.lifecycle.sleep.plan_extraction import Readers
from hmsync.lifecycle.sleep.plan_skills import skill_steps
from hmsync.lifecycle.sleep.plan_standing import merging_steps, standing_steps
from hmsync.lifecycle.sleep.reconciling import Question, Reconciler, is_comparable
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, read_snapshots
from hmsync.lifecycle.sleep.steps import Step
from hmsync.storage.core import Core


class Plan(NamedTuple):
    steps: list[Step]
    questions: list[Question]
    # (terms, row, version) for each memory that was read.
    digests: list[tuple[str | None, int | None, int]]


class _Indexed(Struct, gc=False):
    order: tuple[int, int, str]
    terms: Terms
    row: int | None


def plan_group(
    core: Core,
    group: Group,
    rows: Sequence[int],
    policies: Mapping[str, PolicyValue],
    readers: Readers,
) -> Plan:
    advisor = readers.advisor
    now = core.now()
    fresh = read_snapshots(core, rows)
    first = cascade_steps(core, fresh)
    leaving = {step.memory for step in first}
    first += cleanup_steps(core, group, [m for m in fresh if m.id not in leaving], readers.embedder)
    leaving = {step.memory for step in first}
    staying = [memory for memory in fresh if memory.id not in leaving and not memory.is_record]
    reconciler = Reconciler(policies, now, _told_apart(core, group), advisor.replaces)
    comparison = _Comparison(core, group, reconciler, leaving)
    comparison.add([memory for memory in staying if is_comparable(memory)])

    extracted: list[Step] = []
    own = [memory for memory in staying if memory.mine and not reconciler.is_retired(memory)]
    for memory in yielding(own if policies["sleep.extract"] else ()):
        if plan_extraction.is_episode(memory):
            extracted += plan_extraction.extraction_steps(core, group, memory, readers)
    earlier = len(reconciler.steps)
    comparison.add(
        [plan_extraction.as_snapshot(s, s.relies_on[0], now) for s in extracted if s.draft]
    )
    digests = [
        (comparison.stored_terms(memory), memory.row, memory.version) for memory in yielding(fresh)
    ]
    del comparison  # Its index is most of what a first sleep holds in memory.

    described = [
        plan_extraction.description_step(core, memory, advisor) for memory in yielding(own)
    ]
    steps = [*first, *reconciler.steps[:earlier], *extracted, *filter(None, described)]
    steps += reconciler.steps[earlier:]
    if policies["sleep.extract"]:
        steps += [*error_steps(core, group, own), *skill_steps(core, group, own)]
    if policies["sleep.merge"]:
        steps += [*standing_steps(core, fresh), *merging_steps(core, group, own)]
    return Plan(steps, reconciler.questions(), digests)


class _Comparison:
    """Shows the reconciler each pair of look-alikes of which at least one is new."""

    def __init__(self, core: Core, group: Group, reconciler: Reconciler, leaving: set[str]) -> None:
        self._core = core
        self._group = group
        self._reconciler = reconciler
        self._leaving = leaving
        self._indexed: dict[str, _Indexed] = {}
        self._memories: dict[str, Snapshot] = {}

    def stored_terms(self, memory: Snapshot) -> str | None:
        return " ".join(self._indexed[memory.id].terms) if memory.id in self._indexed else None

    def add(self, memories: Sequence[Snapshot]) -> None:
        if not memories:
            return
        self._indexed = self._indexed or self._slept_on()
        for memory in yielding(memories):
            self._memories[memory.id] = memory
            terms = terms_of(self._reconciler.claim(memory))
            self._indexed[memory.id] = _Indexed(memory.order, terms, memory.row)
        ids = [id for *_, id in sorted([entry.order for entry in self._indexed.values()])]
        new = {memory.id for memory in memories}
        asked = [position for position, id in enumerate(ids) if id in new]
        index = TermIndex([self._indexed[id].terms for id in ids], asked)
        # A pair is one number, since sorting as many tuples would stall other threads.
        pairs = {
            max(position, partner) * len(ids) + min(position, partner)
            for position in yielding(asked)
            for partner in index.partners(position)
        }
        self._read(
            {ids[position] for pair in yielding(pairs) for position in divmod(pair, len(ids))}
        )
        for newer, its_pairs in yielding(groupby(sorted(pairs), lambda pair: pair // len(ids))):
            olds = [ids[pair % len(ids)] for pair in its_pairs]
            self._show(ids[newer], olds, index.series_length(newer))

    def _show(self, new: str, olds: Sequence[str], series_length: int) -> None:
        """The closest first. But duplicates last, or it would merge away before it corrects."""
        own = self._indexed[new].terms

        def distance(id: str) -> tuple[bool, float]:
            terms = self._indexed[id].terms
            return terms[0] == own[0], len({*terms, *own}) / max(1, len({*terms} & {*own}))

        for old in sorted(olds, key=distance):
            if old in self._memories and new in self._memories:
                self._reconciler.consider(self._memories[old], self._memories[new], series_length)

    def _read(self, ids: set[str]) -> None:
        rows = [row for id in ids - self._memories.keys() if (row := self._indexed[id].row)]
        for memory in read_snapshots(self._core, rows):
            if is_comparable(memory) and memory.id not in self._leaving:
                self._memories[memory.id] = memory

    def _slept_on(self) -> dict[str, _Indexed]:
        with self._core.db.read() as connection:
            rows = connection.execute(
                "SELECT m.at, m.created_at, m.id, d.terms, m.row FROM memories AS m"
                " CROSS JOIN digests AS d USING (row)"
                f" WHERE {self._group.sql} AND d.terms IS NOT NULL",
                self._group.values,
            )
            return {
                id: _Indexed((at, created_at, id), tuple(terms.split(" ")), row)
                for at, created_at, id, terms, row in rows
            }


def _told_apart(core: Core, group: Group) -> set[tuple[str, str]]:
    with core.db.read() as connection:
        query = (
            "SELECT m.id, value FROM members CROSS JOIN memories AS m USING (row)"
            " WHERE name = 'distinct_from' AND m.space = ?"
        )
        return set(connection.execute(query, (group.space.id,)))
