"""Plans one group's sleep over the memories that are new or changed. It only reads."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from hmsync.lifecycle.llm.advisor import Advisor
from hmsync.lifecycle.pacing import yielding
from hmsync.lifecycle.reports import PolicyValue
from hmsync.lifecycle.sleep import deriving
from hmsync.lifecycle.sleep.following import following_steps
from hmsync.lifecycle.sleep.notes import Group, Note, read_notes
from hmsync.lifecycle.sleep.pairing import Shelf, Terms, terms_of
from hmsync.lifecycle.sleep.reconciling import Question, Reconciler, is_comparable
from hmsync.lifecycle.sleep.steps import Step
from hmsync.storage.core import Core


class Plan(NamedTuple):
    steps: list[Step]
    questions: list[Question]
    # (terms, row, version) for each memory that was read.
    digests: list[tuple[str | None, int | None, int]]


class _Shelved(Struct, gc=False):
    order: tuple[int, int, str]
    terms: Terms
    row: int | None


def plan_group(
    core: Core,
    group: Group,
    rows: Sequence[int],
    policies: Mapping[str, PolicyValue],
    advisor: Advisor,
) -> Plan:
    now = core.now()
    fresh = read_notes(core, rows)
    followed = following_steps(core, fresh)
    leaving = {step.memory for step in followed}
    staying = [note for note in fresh if note.id not in leaving and not note.is_record]
    reconciler = Reconciler(policies, now, _told_apart(core, group), advisor.replaces)
    comparison = _Comparison(core, group, reconciler, leaving)
    comparison.add([note for note in staying if is_comparable(note)])

    extracted: list[Step] = []
    own = [note for note in staying if note.mine and not reconciler.is_retired(note)]
    for note in yielding(own if policies["sleep.extract"] else ()):
        if deriving.is_episode(note):
            extracted += deriving.extraction_steps(core, group, note, advisor)
    earlier = len(reconciler.steps)
    comparison.add([deriving.as_note(s, s.relies_on[0], now) for s in extracted if s.draft])

    described = [deriving.description_step(core, note, advisor) for note in yielding(own)]
    steps = [*followed, *reconciler.steps[:earlier], *extracted, *filter(None, described)]
    digests = [(comparison.stored_terms(note), note.row, note.version) for note in yielding(fresh)]
    return Plan([*steps, *reconciler.steps[earlier:]], reconciler.questions(), digests)


class _Comparison:
    """Shows the reconciler each pair of look-alikes of which at least one is new."""

    def __init__(self, core: Core, group: Group, reconciler: Reconciler, leaving: set[str]) -> None:
        self._core = core
        self._group = group
        self._reconciler = reconciler
        self._leaving = leaving
        self._shelved: dict[str, _Shelved] = {}
        self._notes: dict[str, Note] = {}

    def stored_terms(self, note: Note) -> str | None:
        return " ".join(self._shelved[note.id].terms) if note.id in self._shelved else None

    def add(self, notes: Sequence[Note]) -> None:
        if not notes:
            return
        self._shelved = self._shelved or self._slept_on()
        for note in yielding(notes):
            self._notes[note.id] = note
            terms = terms_of(self._reconciler.claim(note))
            self._shelved[note.id] = _Shelved(note.order, terms, note.row)
        ids = [id for *_, id in sorted([entry.order for entry in self._shelved.values()])]
        new = {note.id for note in notes}
        asked = [position for position, id in enumerate(ids) if id in new]
        shelf = Shelf([self._shelved[id].terms for id in ids], asked)
        # A pair is one number, since sorting as many tuples would stall other threads.
        pairs = {
            max(position, partner) * len(ids) + min(position, partner)
            for position in yielding(asked)
            for partner in shelf.partners(position)
        }
        self._read(
            {ids[position] for pair in yielding(pairs) for position in divmod(pair, len(ids))}
        )
        for newer, its_pairs in yielding(groupby(sorted(pairs), lambda pair: pair // len(ids))):
            olds = [ids[pair % len(ids)] for pair in its_pairs]
            self._show(ids[newer], olds, shelf.series_length(newer))

    def _show(self, new: str, olds: Sequence[str], series_length: int) -> None:
        """The closest first. But duplicates last, or it would merge away before it corrects."""
        own = self._shelved[new].terms

        def distance(id: str) -> tuple[bool, float]:
            terms = self._shelved[id].terms
            return terms[0] == own[0], len({*terms, *own}) / max(1, len({*terms} & {*own}))

        for old in sorted(olds, key=distance):
            if old in self._notes and new in self._notes:
                self._reconciler.consider(self._notes[old], self._notes[new], series_length)

    def _read(self, ids: set[str]) -> None:
        rows = [row for id in ids - self._notes.keys() if (row := self._shelved[id].row)]
        for note in read_notes(self._core, rows):
            if is_comparable(note) and note.id not in self._leaving:
                self._notes[note.id] = note

    def _slept_on(self) -> dict[str, _Shelved]:
        with self._core.db.read() as connection:
            rows = connection.execute(
                "SELECT m.at, m.created_at, m.id, d.terms, m.row FROM memories AS m"
                " CROSS JOIN digests AS d USING (row)"
                f" WHERE {self._group.sql} AND d.terms IS NOT NULL",
                self._group.values,
            )
            return {
                id: _Shelved((at, created_at, id), tuple(terms.split(" ")), row)
                for at, created_at, id, terms, row in rows
            }


def _told_apart(core: Core, group: Group) -> set[tuple[str, str]]:
    with core.db.read() as connection:
        query = (
            "SELECT m.id, value FROM members CROSS JOIN memories AS m USING (row)"
            " WHERE name = 'distinct_from' AND m.space = ?"
        )
        return set(connection.execute(query, (group.space.id,)))
