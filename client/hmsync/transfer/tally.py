"""Keeps an import's report, in which everything that was read is counted once."""

from hmsync.api.services.transfer.destination import Outcome
from hmsync.transfer.records import Problem, Skipped
from hmsync.transfer.reports import ImportReport, Notice, SkipCount

NOTICES_MAX = 1_000


class Tally:
    def __init__(self, *, dry_run: bool) -> None:
        self.report = ImportReport(dry_run=dry_run)
        self._skipped: dict[str, SkipCount] = {}

    def count_file(self, format_name: str) -> None:
        self.report.files[format_name] = self.report.files.get(format_name, 0) + 1

    def count(self, file: str, outcome: Outcome | Problem) -> None:
        if isinstance(outcome, Skipped):
            if outcome.reason not in self._skipped:
                self._skipped[outcome.reason] = SkipCount(outcome.reason, 0, _printable(file))
                self.report.skipped.append(self._skipped[outcome.reason])
            self._skipped[outcome.reason].count += 1
        elif isinstance(outcome, Problem):
            self.report.failed += not outcome.harmless
            notices = self.report.warnings if outcome.harmless else self.report.problems
            if len(notices) < NOTICES_MAX:
                notices.append(Notice(_printable(file), outcome.line, _printable(outcome.cause)))
        else:
            setattr(self.report, outcome, getattr(self.report, outcome) + 1)

    def warn_once(self, file: str, cause: str) -> None:
        if all(warning.cause != cause for warning in self.report.warnings):
            self.count(file, Problem(cause, harmless=True))


def _printable(text: str) -> str:
    """File names need not be valid Unicode, and a report must be."""
    return text.encode(errors="replace").decode()
