"""The part of `Store` that integrations use. They sit below it, so that it can hand them out."""

from hmsync.api.applications import ApplicationCalls
from hmsync.api.lifecycle import LifecycleCalls
from hmsync.api.memories import MemoryCalls
from hmsync.api.recall import RecallCalls


class ApplicationStore(MemoryCalls, RecallCalls, LifecycleCalls, ApplicationCalls):
    """Every `Store` is one."""
