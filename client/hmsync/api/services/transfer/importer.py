"""Stores what an import has read, in batches."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from hmsync.api.base import Calls
from hmsync.api.services.transfer.destination import Destination, Outcome, Rehearsal
from hmsync.api.services.transfer.export_writer import ExportWriter
from hmsync.api.services.transfer.record_writer import RecordWriter
from hmsync.api.services.transfer.records import (
    Exported,
    ImportedTurn,
    Record,
    RulesEnd,
    SessionEnd,
    Skipped,
)
from hmsync.api.services.transfer.turn_writer import TurnWriter
from hmsync.model.errors import NotAllowed

_UNASKED = Skipped("conversation, which a job imports only if --space names its space")


class Importer:
    """Each `write` belongs inside a `batch`. It raises `Unreadable` or `InvalidInput`."""

    def __init__(
        self, store: Calls, destination: Destination, *, takes_conversations: bool
    ) -> None:
        self._takes_conversations = takes_conversations
        self._to = destination
        self._records = RecordWriter(destination)
        self._exports = ExportWriter(destination)
        self._turns = TurnWriter(store, destination)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """One transaction."""
        core = self._to.core
        with core.db.read() if self._to.rehearsal else core.ledger.batch() as self._connection:
            self._turns.begin_batch()
            yield

    def write_record(self, record: Record, source: str) -> Outcome:
        if record.kind == "exchange" and not self._takes_conversations:
            return _UNASKED
        return self._records.write(self._connection, record, source)

    def write_exported(self, line: Exported) -> Outcome:
        if line.shown.get("kind") == "exchange" and not self._takes_conversations:
            return _UNASKED
        return self._exports.write(self._connection, line)

    def lacks_space(self, line: Exported) -> bool:
        return self._exports.lacks_space(line)

    def write_turn(self, turn: ImportedTurn) -> Outcome:
        return self._turns.write(turn) if self._takes_conversations else _UNASKED

    def end_rules(self, end: RulesEnd) -> int:
        """Retires what the file gave before and gives no more. Returns how many there are."""
        return self._records.end_rules(self._connection, end)

    def deleted_rules_files(self, under: Path) -> list[RulesEnd]:
        """Each ends a file that was imported from there, and is gone. It needs no batch."""
        return self._records.rules.deleted_files(under, self._to.project)

    def end_session(self, end: SessionEnd) -> None:
        """Writes the handoffs of the sessions that the transcript has added to."""
        self._turns.end_session(end)


@contextmanager
def importing(
    store: Calls, *, space: str | None, project: str | None, include_purged: bool, dry_run: bool
) -> Iterator[Importer]:
    """Embedding waits until the import is over. `space` and `project` override the source's."""
    device = store._synced_device()
    by_default = space is None and device.job is not None
    space = store._placed({"space": space})["space"]
    chosen = None if space is None else device.core.spaces.named(space)
    if chosen and chosen.read_only:
        raise NotAllowed(f"This device cannot write in {space!r}.", chosen.read_only)
    with ExitStack() as stack:
        rehearsal = stack.enter_context(closing(Rehearsal())) if dry_run else None
        stack.enter_context(device.recall.embedding_held())
        yield Importer(
            store,
            Destination(device.core, store._scope, chosen, project, include_purged, rehearsal),
            takes_conversations=not by_default,
        )
