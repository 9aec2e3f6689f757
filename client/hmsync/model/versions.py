"""A version names what a reader saw, so that a write can refuse to replace anything else."""

from hashlib import blake2b
from operator import attrgetter

import msgspec

from hmsync.model.errors import ChangedMeanwhile
from hmsync.model.memory import Memory

# Not `updated_at`: another device's edit can arrive with an earlier time. Not the layer or the
# retention, which change by themselves.
_changeable = attrgetter(
    *("text", "conflict", "title", "kind", "status", "importance", "pinned", "tags", "project"),
    *("session", "speaker", "source", "at", "valid_until", "parent", "links", "meta"),
)


def version_of(memory: Memory) -> str:
    return blake2b(msgspec.json.encode(_changeable(memory)), digest_size=8).hexdigest()


def check_version(memory: Memory, seen: str | None, field: str = "version") -> None:
    if seen is not None and seen != memory.version:
        raise ChangedMeanwhile(
            f"Memory {memory.short_id} has changed since it was read, so nothing was written.",
            "Look at it as it is now, and try again.",
            field,
        )
