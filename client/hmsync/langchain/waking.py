"""The wake summary for an application's model, which has no commands to be pointed to."""

from collections.abc import Iterator

from hmsync.lifecycle.reports import WakeSummary
from hmsync.lifecycle.summaries import in_words
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.recall.blocks import defuse, estimate_tokens, shorten, wrap
from hmsync.store import Store

_LINE_TOKENS_MAX = 200


def wake_block(store: Store, budget: int, *, changes: int = 0) -> str:
    """Delimited data within `budget` tokens, naming up to `changes`. It is "" without news."""
    room = budget - estimate_tokens(wrap("wake", []))
    lines = []
    for line in _lines(store, store.wake_summary(limit=changes)):
        shown = shorten(defuse(line), _LINE_TOKENS_MAX)
        room -= estimate_tokens(shown) + 1
        if room < 0:
            break
        lines.append(shown)
    return wrap("wake", lines) if lines else ""


def _lines(store: Store, summary: WakeSummary) -> Iterator[str]:
    if summary.counts:
        yield f"Sleep {in_words(summary.counts)}."
    for doubt in summary.doubts:
        old, new = doubt.old[:SHORT_ID_CHARS], doubt.new[:SHORT_ID_CHARS]
        yield f"- Unsure whether [{new}] {doubt.new_text} replaces [{old}] {doubt.old_text}"
    for change in summary.changes:
        if not change.undone and store.get(change.memory).status != "forgotten":
            yield f"- [{change.memory[:SHORT_ID_CHARS]}] {change.action}: {change.title}"
