"""The calls of `Store` for transfer."""

from hmsync.api.base import Calls


class TransferCalls(Calls):
    pass
