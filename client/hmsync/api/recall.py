"""The calls of `Store` for recall."""

from hmsync.api.base import Calls


class RecallCalls(Calls):
    pass
