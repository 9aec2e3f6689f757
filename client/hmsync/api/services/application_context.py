"""What to put before an application's model, and what its memory tools answer."""

from collections.abc import Collection, Iterator, Sequence

from hmsync.api.application_store import ApplicationStore
from hmsync.lifecycle.reports import SleepMode, WakeSummary
from hmsync.lifecycle.summaries import in_words
from hmsync.model.filters import Filters
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.memory import Memory
from hmsync.recall.blocks import Entry, defuse, estimate_tokens, shorten, wrap, write_block

_WAKE_SHARE_OF_BUDGET = 1 / 3
_WAKE_LINE_TOKENS_MAX = 200
_HIT_TOKENS_MAX = 400


class ApplicationContext:
    """Memories come in blocks that mark them as data, each within a budget of tokens."""

    def __init__(self, store: ApplicationStore) -> None:
        self._store = store

    def before_call(
        self, prompt: str, project: str | None, budget: int, exclude: Collection[str]
    ) -> str:
        """The memories that bear on `prompt`, and the wake summary."""
        recall, scope = self._store._synced_device().recall, self._store._scope
        prompt = prompt.encode(errors="replace").decode()
        recall.expect(prompt, scope)
        wake = self.wake_block(int(budget * _WAKE_SHARE_OF_BUDGET))
        left = budget - estimate_tokens(wake + "\n\n") if wake else budget
        within = Filters(project=project, scope=scope)
        block = recall.context(prompt, within, left, exclude, rerank=False)
        return "\n\n".join(filter(None, [block.text, wake]))

    def search_block(self, found: Sequence[Memory], budget: int) -> str:
        entries = [Entry(memory, memory.text) for memory in found]
        return write_block("search", entries, budget, _HIT_TOKENS_MAX).text

    def sleep(self, mode: SleepMode) -> str:
        """Sleeps, and says what that changed."""
        return f"Sleep {in_words(self._store.sleep(mode).counts)}."

    def wake_block(self, budget: int, *, changes: int = 0) -> str:
        """Names up to `changes`, and no command, since the model has none. "" without news."""
        room = budget - estimate_tokens(wrap("wake", []))
        lines = []
        for line in self._wake_lines(self._store.wake_summary(limit=changes)):
            shown = shorten(defuse(line), _WAKE_LINE_TOKENS_MAX)
            room -= estimate_tokens(shown) + 1
            if room < 0:
                break
            lines.append(shown)
        return wrap("wake", lines) if lines else ""

    def _wake_lines(self, summary: WakeSummary) -> Iterator[str]:
        if summary.counts:
            yield f"Sleep {in_words(summary.counts)}."
        for doubt in summary.doubts:
            old, new = doubt.old[:SHORT_ID_CHARS], doubt.new[:SHORT_ID_CHARS]
            yield f"- Unsure whether [{new}] {doubt.new_text} replaces [{old}] {doubt.old_text}"
        for change in summary.changes:
            if not change.undone and self._store.get(change.memory).status != "forgotten":
                yield f"- [{change.memory[:SHORT_ID_CHARS]}] {change.action}: {change.title}"
