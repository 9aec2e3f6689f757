"""Getting a server ready for its first search."""

from hmsync.api.base import Calls


def warm_up(store: Calls, *, rerank: bool, show_progress: bool) -> None:
    """Load the index and the models. A first download can show a bar on standard error."""
    recall = store._owner_device().recall
    recall.model.show_progress = recall.reranker.show_progress = show_progress
    recall.warm()
    if rerank:
        recall.warm_reranker()
