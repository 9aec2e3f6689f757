"""The life cycle as the rest of the device sees it. Sleep and the judge load on first use."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal

from hmsync.lifecycle import policies
from hmsync.lifecycle.index import LifecycleIndex
from hmsync.lifecycle.joins import with_memories
from hmsync.lifecycle.recalls import Recalls
from hmsync.lifecycle.reports import SleepMode, SleepReport
from hmsync.lifecycle.short_term import ShortTerm
from hmsync.lifecycle.sleep.idle import IdleTimer
from hmsync.model.filters import OWNER, Filters, Scope
from hmsync.model.memory import Hit
from hmsync.recall.service import Recall
from hmsync.storage import forking
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.lifecycle.llm.clients import LanguageModel
    from hmsync.lifecycle.sleep.plan_extraction import Readers

DEEP_SLEEP_EVERY = 20 * 3_600_000_000

_SCOPES_WITH_WORK = """
    SELECT namespace, user FROM digests CROSS JOIN memories USING (row) WHERE stage < 2
    UNION SELECT namespace, user FROM grace CROSS JOIN memories USING (row)
    UNION SELECT namespace, user FROM memories WHERE layer = 6 AND kind = 'policy'
    UNION SELECT namespace, user FROM short_term WHERE layer = 1
"""


class Lifecycle:
    def __init__(
        self, core: Core, recall: Recall, is_current: Callable[[int], bool] = lambda space: True
    ) -> None:
        """`is_current` says whether a space has lately received all that its relays hold."""
        self._core = core
        self._recall = recall
        self.recalls = Recalls(core)
        self.short_term = ShortTerm(core)
        self.is_current = is_current
        self._make_lock()
        forking.in_child(self._make_lock)
        self._idle = IdleTimer(core.settings.sleep.idle_seconds, lambda: self.sleep_if_due(OWNER))
        core.ledger.add_index(LifecycleIndex(core.now))
        # A database in memory has one connection, which a second thread could not share.
        if core.settings.sleep.automatic and core.db.path:
            core.ledger.on_change(self._idle.reset)

    def searched(
        self, hits: list[Hit], query: str, filters: Filters, limit: int, reinforce: bool
    ) -> list[Hit]:
        """Finish a search: rank layers 0 and 1 among its hits, and count the best as used."""
        if reinforce:
            with self._core.db.read() as connection:
                wanted = policies.in_force(connection, filters.scope or OWNER)["recall.reinforce"]
            reinforce = bool(wanted)
        hits = self.short_term.blend(hits, query, filters, limit, reinforce)
        if reinforce:
            self.recalls.count_hits(hits)
        return hits

    def before_read(self) -> None:
        self.recalls.flush_if_due()

    def flush(self) -> None:
        """Save the recalls that have gathered in memory."""
        self.recalls.flush()

    def sleep(
        self,
        scope: Scope,
        mode: SleepMode = "deep",
        dry_run: bool = False,
        llm: "LanguageModel | Literal[False] | None" = None,
    ) -> SleepReport:
        """The owner's sleep also gives each end user one of their own, which it does not report."""
        from hmsync.lifecycle.sleep import aging
        from hmsync.lifecycle.sleep.run import SleepRun

        with self._sleeping:
            if not dry_run:
                self.flush()
                aging.apply_preset(self._core)
            # A dry run sends nothing off the device.
            readers = self.readers(False if dry_run else llm)
            sleep_run = partial(SleepRun, self._core, readers, self.is_current)
            report = sleep_run(scope, mode, dry_run).run()
            for other in self._end_users() if scope == OWNER and not dry_run else ():
                sleep_run(other, mode, dry_run).run()
            return report

    def sleep_if_due(self, scope: Scope) -> SleepReport | None:
        if not self._core.settings.sleep.automatic or self._sleeping.locked():
            return None
        whose = "" if scope == OWNER else "AND m.namespace = ? AND m.user = ?"
        with self._core.db.read() as connection:
            deeply_at = connection.execute(
                "SELECT deeply_at FROM sleeps WHERE namespace = ? AND user = ?",
                (scope.namespace, scope.user),
            ).get
            has_news = connection.execute(
                f"SELECT 1 FROM {with_memories('digests AS d', 'd.row', scope)}"
                f" WHERE stage < 2 AND stage = 0 {whose} LIMIT 1",
                (scope.namespace, scope.user) if whose else (),
            ).get
        if deeply_at is None or abs(self._core.now() - deeply_at) >= DEEP_SLEEP_EVERY:
            return self.sleep(scope, "deep")
        return self.sleep(scope, "light") if has_news else None

    def readers(self, llm: "LanguageModel | Literal[False] | None") -> "Readers":
        """`llm` is a model to lend, None for the one in the settings, or False for none."""
        from hmsync.lifecycle.llm.advisor import Advisor
        from hmsync.lifecycle.sleep.plan_extraction import Readers

        settings = self._core.settings.llm
        distils = llm is None and settings.calls_per_day > 0
        if llm is None and settings.provider != "off":
            from hmsync.lifecycle.llm.clients import chosen_model

            llm = chosen_model(settings)
        advisor = Advisor(llm or None, calls_max=settings.calls_per_sleep)
        return Readers(advisor, self._recall.model.get, distils)

    def erase(self, scope: Scope) -> None:
        """Remove what is kept for an end user apart from their memories."""
        with self._core.db.write() as connection:
            for table in ("short_term", "sleeps"):
                connection.execute(
                    f"DELETE FROM {table} WHERE namespace = ? AND user = ?",
                    (scope.namespace, scope.user),
                )

    def close(self) -> None:
        self._idle.close()
        self.flush()

    def _make_lock(self) -> None:
        self._sleeping = threading.Lock()

    def _end_users(self) -> list[Scope]:
        with self._core.db.read() as connection:
            rows = connection.execute(_SCOPES_WITH_WORK)
            return [Scope(user, namespace) for namespace, user in rows if user or namespace]
