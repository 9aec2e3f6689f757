"""What an agent's tools need, since in a company space an agent can only propose."""

from contextlib import AbstractContextManager

from hmsync.api.base import Calls
from hmsync.storage import restrictions


def as_agent() -> AbstractContextManager[None]:
    """Inside it, adding to a company space makes a proposal, and any other change is refused."""
    return restrictions.acting_as(agent=True)


def as_person() -> AbstractContextManager[None]:
    return restrictions.acting_as(agent=False)


def spaces_proposed_to(store: Calls, memory: str) -> list[str]:
    """The spaces where a personal memory waits for review, now that it has been written."""
    core, sync = store._owner_device().core, store._owner_device().sync
    if len(core.spaces.all()) == 1:
        return []
    from hmsync.sync.team.service import Team

    sync.propose_learned()
    return Team(sync).waiting_in(memory)
