"""Memory for AI agents that follows its owner across devices, and that no server can read."""

# Agents' hooks import this package on every prompt, so nothing loads until it is named.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from hmsync.model.errors import HmsyncError, InvalidInput, NotAllowed, NotFound
    from hmsync.model.memory import Hit, Memory, Tree
    from hmsync.store import Store

__version__ = "0.1.0"
__all__ = [
    "Hit",
    "HmsyncError",
    "InvalidInput",
    "Memory",
    "NotAllowed",
    "NotFound",
    "Store",
    "Tree",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in __all__:
        for module in ("model.errors", "model.memory", "store"):
            if found := getattr(import_module(f"hmsync.{module}"), name, None):
                return found
    raise AttributeError(f"module 'hmsync' has no attribute {name!r}")
