"""Memory for AI agents that follows its owner across devices, and that no server can read."""

# Agents' hooks import this package on every prompt, so nothing loads until it is named.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from hmsync.async_store import AsyncStore
    from hmsync.lifecycle.errors import CannotUndo
    from hmsync.model.errors import (
        ChangedMeanwhile,
        HmsyncError,
        HomeLocked,
        InvalidInput,
        NotAllowed,
        NotFound,
        StorageBusy,
        StorageDamaged,
        StorageFailed,
        StoreClosed,
        UpgradeNeeded,
    )
    from hmsync.model.memory import Hit, Memory, Tree
    from hmsync.model.team import LogEvent, Proposal, ReviewPolicy
    from hmsync.recall.embeddings.errors import ModelUnavailable
    from hmsync.store import Store
    from hmsync.sync.errors import (
        AccessKeyRefused,
        BadInvite,
        NotConnected,
        NotDelivered,
        RelayRefused,
        RelayUnreachable,
        WrongRecoveryKey,
    )

__version__ = "0.2.0"
__all__ = [
    "AccessKeyRefused",
    "AsyncStore",
    "BadInvite",
    "CannotUndo",
    "ChangedMeanwhile",
    "Hit",
    "HmsyncError",
    "HomeLocked",
    "InvalidInput",
    "LogEvent",
    "Memory",
    "ModelUnavailable",
    "NotAllowed",
    "NotConnected",
    "NotDelivered",
    "NotFound",
    "Proposal",
    "RelayRefused",
    "RelayUnreachable",
    "ReviewPolicy",
    "StorageBusy",
    "StorageDamaged",
    "StorageFailed",
    "Store",
    "StoreClosed",
    "Tree",
    "UpgradeNeeded",
    "WrongRecoveryKey",
]
_MODULES = (
    "model.errors",
    "model.memory",
    "model.team",
    "lifecycle.errors",
    "recall.embeddings.errors",
    "sync.errors",
    "store",
    "async_store",
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"hmsync.{module}"), name, None):
                return found
    raise AttributeError(f"module 'hmsync' has no attribute {name!r}")
