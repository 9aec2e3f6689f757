"""The calls of `Store` for sync."""

from hmsync.api.base import Calls


class SyncCalls(Calls):
    pass
