"""The calls of `Store` for sleep, retention and policies."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from hmsync.api.base import Calls
from hmsync.lifecycle import policies, reviews, summaries
from hmsync.lifecycle.arguments import check_model, checked
from hmsync.lifecycle.reports import (
    Answer,
    Change,
    Insights,
    Policy,
    PolicyValue,
    RetentionCurve,
    Review,
    SleepMode,
    SleepReport,
    WakeSummary,
)
from hmsync.lifecycle.sleep import aging, journal
from hmsync.model.checks import check_count
from hmsync.model.memory import Memory
from hmsync.model.times import to_micros

Model = Callable[[str], str] | Literal[False] | None


class LifecycleCalls(Calls):
    def sleep(
        self, mode: SleepMode = "deep", *, dry_run: bool = False, llm: Model = None
    ) -> SleepReport:
        """Consolidate what is new: extract, merge duplicates, resolve corrections and archive.

        A deep sleep also looks for patterns and gaps, and purges what was forgotten 30 days ago.
        `llm` lends a model (prompt in, answer out) in place of the settings' one; False uses none.
        """
        checked(mode=mode, dry_run=dry_run)
        check_model(llm)
        return self._synced_device().lifecycle.sleep(self._scope, mode, dry_run, llm)

    def wake_summary(self, *, since: datetime | None = None, limit: int = 100) -> WakeSummary:
        """What the last sleep that changed anything did, or what every sleep did since a time."""
        check_count("limit", limit)
        since = checked(since=since).since
        micros = None if since is None else to_micros(since)
        return summaries.wake_summary(self._device.core, self._scope, micros, limit)

    def undo(self, id: str) -> Change:
        """Take back one of sleep's changes. No device's sleep will make it again."""
        checked(id=id)
        return journal.undo(self._device.core, self._scope, id.strip())

    def extract(self, id: str, *, llm: Model = None) -> list[Memory]:
        """Take the statements and open errors out of one episode now, and return the new ones."""
        from hmsync.lifecycle.sleep.extract_now import extract_now

        check_model(llm)
        readers = self._device.lifecycle.readers(llm)
        return extract_now(self._device.core, self._scope, self._find(id), readers)

    def retention_curve(self, id: str, *, days: int = 90) -> RetentionCurve:
        """How a memory will fade over the coming days if it is not used."""
        check_count("days", days, reviews.CURVE_DAYS_MAX)
        self._synced_device().lifecycle.flush()
        return reviews.curve(self._device.core, self._find(id), days)

    def reviews(self, *, limit: int = 20) -> list[Review]:
        """The memories that matter and are fading, the most important first."""
        check_count("limit", limit)
        return reviews.due(self._synced_device().core, self._scope, limit)

    def review(self, id: str, answer: Answer = "good") -> Memory:
        """Answer a review. "again" brings it back soon; "hard", "good" and "easy" ever later."""
        checked(answer=answer)
        place = self._find(id)
        self._device.core.writer.change(place, counters={answer: 1})
        return self._memory(place)

    def reinforce(self, id: str) -> Memory:
        """Count one use of a memory, which brings it back if it is in the archive."""
        place = self._find(id)
        self._device.lifecycle.recalls.use(place)
        return self._memory(place)

    def policies(self) -> list[Policy]:
        """Every policy, with the value that is in force."""
        return policies.listed(self._synced_device().core, self._scope)

    def set_policy(self, name: str, value: PolicyValue | None) -> Policy:
        """Steer recall or sleep, on every device. None puts the default back."""
        policy = policies.write(self._device.core, self._scope, name, value)
        aging.apply_preset(self._device.core)
        return policy

    def insights(self, *, project: str | None = None) -> Insights:
        """The most-used memories, the patterns and gaps that sleep found, and advice."""
        self._synced_device().lifecycle.flush()
        return summaries.insights(self._device.core, self._scope, checked(project=project).project)
