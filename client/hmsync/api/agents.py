"""The calls of `Store` for agents."""

from hmsync.api.base import Calls


class AgentsCalls(Calls):
    pass
