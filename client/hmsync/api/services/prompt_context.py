"""What is put before a prompt, with the memories that it shows."""

from hmsync.api.base import Calls
from hmsync.api.recall import context_block
from hmsync.recall.blocks import Block
from hmsync.recall.context import BUDGET


def prompt_context(
    store: Calls, prompt: str, *, project: str | None = None, budget: int = BUDGET, rerank: bool
) -> Block:
    """As `Store.context`."""
    return context_block(store, prompt, {"project": project}, budget, rerank)
