"""How a statement that was taken from a conversation shows how far it can be trusted."""

from hmsync.model.memory import Memory

# A note with this tag waits in `hmsync sleep doubts`, and is never put before an agent unasked.
UNCONFIRMED_TAG = "unconfirmed"
# The key in an unconfirmed note's `meta` for the kind that it gets once it is confirmed.
PROPOSED_KIND = "proposed_kind"


def is_unconfirmed(memory: Memory) -> bool:
    return UNCONFIRMED_TAG in memory.tags
