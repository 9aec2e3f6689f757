"""What callers get back about a company space's proposals, its rules of review, and its log."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from hmsync.model.memory import Memory

Action = Literal["add", "replace", "edit", "invalidate", "forget"]
Verdict = Literal["accepted", "rejected", "withdrawn"]
ProposalStatus = Literal["pending", "accepted", "rejected", "withdrawn"]

# A memory with one of these tags is never proposed to a team without a command.
PERSONAL_TAG = "personal"
PERSONAL_TAGS = frozenset({PERSONAL_TAG, "private"})
# The kinds that a linked project sends to its space.
TEAM_KINDS = ("rule", "convention", "decision", "lesson")


class Proposal(Struct, kw_only=True):
    """A change to a company space that takes effect once a person accepts it."""

    id: str
    space: str
    status: ProposalStatus
    action: Action
    text: str  # what the memory would say, or says if that stays; empty once it is erased
    author: str
    at: datetime
    kind: str | None = None
    project: str | None = None
    source: str | None = None  # the agent that wrote it
    quote: str = ""  # the words that it was drawn from
    details: dict[str, Any] = {}  # whatever else it sets, such as tags
    target: Memory | None = None  # the one that it changes or replaces
    contradicts: list[Memory] = []
    similar: list[Memory] = []
    may_accept: bool = False
    decided_by: str | None = None
    memory: str | None = None  # the id of the one that accepting wrote


class ReviewPolicy(Struct, frozen=True):
    space: str
    review: bool  # every change takes an admin
    locked: list[str]  # the ids of memories that only admins can change


class LogEvent(Struct, frozen=True, kw_only=True):
    """Something that a member did. The time is their own word, and not everything has one."""

    at: datetime | None = None
    author: str
    action: str
    subject: str = ""  # the id of a memory, proposal, member or device
    detail: str = ""
    person: str  # the author's id, which a new name does not change
    device: str  # the key that signed it
    signed_in: str  # the id of the entry or roster record
