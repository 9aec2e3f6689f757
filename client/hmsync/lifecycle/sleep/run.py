"""One sleep over one user's memories, from its first step to its report."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import apsw
import msgspec

from hmsync.lifecycle import doubts, grace, policies, reviews, statements
from hmsync.lifecycle.pacing import in_short_writes
from hmsync.lifecycle.reports import Change, Doubt, SleepMode, SleepReport
from hmsync.lifecycle.short_term import ShortTerm
from hmsync.lifecycle.sleep import aging, journal
from hmsync.lifecycle.sleep.plan_folding import folding_steps
from hmsync.lifecycle.sleep.snapshots import Group, unfinished
from hmsync.lifecycle.sleep.steps import Step
from hmsync.model.filters import Scope
from hmsync.model.memory import title_of
from hmsync.model.times import from_micros
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef
from hmsync.storage.restrictions import needs_review

if TYPE_CHECKING:
    from hmsync.lifecycle.sleep.plan_extraction import Readers
    from hmsync.lifecycle.sleep.reconciling import Question

DOUBTS_LISTED_MAX = 50
# Sleep reads its own changes until they lead to no more, so that the next one finds nothing.
ROUNDS_MAX = 6
_ROWS_AT_ONCE = 200


class SleepRun:
    def __init__(
        self,
        core: Core,
        readers: "Readers",
        is_current: Callable[[int], bool],
        scope: Scope,
        mode: SleepMode,
        dry_run: bool,
    ) -> None:
        self._core = core
        self._is_current = is_current
        self._scope = scope
        self._readers = readers
        self._mode = mode
        self._dry_run = dry_run
        self._at = core.now()
        self._changes: list[Change] = []
        self._planned_doubts: list[Doubt] = []
        with core.db.read() as connection:
            self._policies = policies.in_force(connection, scope)
            self._slept_at: int | None = connection.execute(
                "SELECT slept_at FROM sleeps WHERE namespace = ? AND user = ?",
                (scope.namespace, scope.user),
            ).get

    def run(self) -> SleepReport:
        self._keep_abandoned_work()
        self._take(aging.promotion_steps(self._core, self._scope))
        fresh = unfinished(self._core, 1, self._scope)
        examined = sum(map(len, fresh.values()))
        for _ in range(1 if self._dry_run else ROUNDS_MAX):
            if not self._consolidate(fresh):
                break
            fresh = unfinished(self._core, 1, self._scope)
        self._take(aging.archiving_steps(self._core, self._scope, self._slept_at, self._at))
        purged: list[str] = []
        if self._mode == "deep":
            self._fold()
            if days := int(self._policies[policies.FORGET_AFTER]):
                self._take(aging.expiry_steps(self._core, self._scope, days, self._at))
            purged = self._purge()
            self._find_patterns()
        if not self._dry_run:
            self._record()
        return self._report(examined, purged)

    def _keep_abandoned_work(self) -> None:
        short_term = ShortTerm(self._core)
        items = short_term.abandoned(self._scope)
        for session in () if self._dry_run else {item.session for item in items}:
            short_term.release(self._scope, session, keep=True)
        self._take([aging.keeping_step(item.id, title_of(item.text)) for item in items])

    def _consolidate(self, fresh: dict[Group, list[int]]) -> bool:
        """Returns whether that changed anything."""
        before = len(self._changes)
        for group, rows in fresh.items():
            from hmsync.lifecycle.sleep.consolidating import plan_group

            plan = plan_group(self._core, group, rows, self._policies, self._readers)
            self._take(plan.steps)
            self._ask(plan.questions)
            self._save("SET stage = 1, terms = ? WHERE row = ? AND version = ?", plan.digests)
        return len(self._changes) > before

    def _fold(self) -> None:
        if steps := folding_steps(self._core, self._scope, self._at):
            self._take(steps)
            # The next sleep should not find the summaries new.
            self._consolidate({} if self._dry_run else unfinished(self._core, 1, self._scope))

    def _find_patterns(self) -> None:
        for group, rows in unfinished(self._core, 2, self._scope).items():
            with self._core.db.read() as connection:
                is_closed = group.space.read_only or needs_review(connection, group.space.id)
            if self._policies["sleep.patterns"] and not is_closed:
                from hmsync.lifecycle.sleep.plan_patterns import plan_patterns

                plan = plan_patterns(self._core, group)
                self._take(plan.steps)
                self._save("SET topics = ? WHERE row = ? AND version = ?", plan.digests)
            self._save("SET stage = 2 WHERE row = ? AND stage = 1", [(row,) for row in rows])
        # A pattern that was just recorded needs no sleep of its own.
        self._save(
            "SET stage = 2 WHERE stage < 2"
            " AND row = (SELECT row FROM memories WHERE id = ? AND layer = 6)",
            [(change.memory,) for change in self._changes if change.action in ("noticed", "ended")],
        )

    def _purge(self) -> list[str]:
        core = self._core
        with core.db.read() as connection:
            expired = grace.expired(connection, self._scope, self._at)
        # Another device may have restored a memory, so only one that has synced lately purges.
        current = {space for space in {p.space for p in expired} if self._is_current(space)}
        places = [p for p in expired if p.space in current and aging.involves_no_one_else(core, p)]
        if self._dry_run or not places:
            return [place.id for place in places]
        purged: list[str] = []

        def purge(connection: apsw.Connection, place: MemoryRef) -> None:
            if connection.execute("SELECT 1 FROM grace WHERE row = ?", (place.row,)).get:
                purged.extend(core.ledger.purge(core.spaces.get(place.space), [place.id]))

        in_short_writes(core, places, purge)
        core.eraser.secure_vacuum()
        return purged

    def _take(self, steps: Sequence[Step]) -> None:
        if not self._dry_run:
            steps = journal.take(self._core, self._scope, steps, self._at)
        self._changes += [step.as_change() for step in steps]

    def _ask(self, questions: Sequence["Question"]) -> None:
        if self._dry_run:
            self._planned_doubts += [
                Doubt(doubts.doubt_id(old.id, new.id), old.id, old.text, new.id, new.text, reason)
                for old, new, reason in reversed(questions)
            ]
        self._write(
            "REPLACE INTO doubts SELECT o.row, n.row, ?4 FROM memories AS o, memories AS n"
            " WHERE o.id = ?1 AND n.id = ?2 AND o.space = ?3 AND n.space = ?3",
            [(old.id, new.id, old.space, reason) for old, new, reason in questions],
        )

    def _save(self, change: str, values: Sequence[tuple[Any, ...]]) -> None:
        self._write(f"UPDATE digests {change}", values)

    def _write(self, statement: str, values: Sequence[tuple[Any, ...]]) -> None:
        def write(connection: apsw.Connection, start: int) -> None:
            connection.executemany(statement, values[start : start + _ROWS_AT_ONCE])

        if not self._dry_run:
            in_short_writes(self._core, range(0, len(values), _ROWS_AT_ONCE), write)

    def _record(self) -> None:
        deeply_at = self._at if self._mode == "deep" else None
        notices = msgspec.json.encode(self._readers.advisor.notices).decode()
        with self._core.db.write() as connection:
            grace.tick(connection, self._core.now())
            connection.execute(
                "INSERT INTO sleeps VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
                " SET slept_at = ?3, deeply_at = coalesce(?4, deeply_at), notices = ?5",
                (self._scope.namespace, self._scope.user, self._at, deeply_at, notices),
            )

    def _report(self, examined: int, purged: list[str]) -> SleepReport:
        with self._core.db.read() as connection:
            now = self._core.now()
            open_doubts = doubts.listed(connection, self._scope, now, DOUBTS_LISTED_MAX)
            reviews_due = reviews.count_due(connection, self._scope, now)
        by_id = {doubt.id: doubt for doubt in (*self._planned_doubts, *open_doubts)}
        return SleepReport(
            mode=self._mode,
            dry_run=self._dry_run,
            at=from_micros(self._at),
            examined=examined,
            counts=dict(Counter(change.action for change in self._changes)),
            changes=self._changes,
            doubts=list(by_id.values())[:DOUBTS_LISTED_MAX],
            purged=purged,
            reviews_due=reviews_due,
            unconfirmed=self._core.reader.count(statements.unconfirmed(self._scope)),
            notices=list(self._readers.advisor.notices),
        )
