"""How many proposals wait, which is quicker to learn than what they say and contradict."""

from hmsync.api.base import Calls


def count_waiting(store: Calls) -> int:
    from hmsync.sync.team.service import Team

    return Team(store._owner_device().sync).count_waiting()
