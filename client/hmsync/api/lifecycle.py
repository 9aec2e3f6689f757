"""The calls of `Store` for the life cycle."""

from hmsync.api.base import Calls
from hmsync.model.memory import Memory


class LifecycleCalls(Calls):
    def candidates(self, id: str) -> list[Memory]:
        raise NotImplementedError
