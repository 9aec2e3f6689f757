"""Reads agent hosts' transcripts into turns, for hooks and for `import` alike.

A *host* is a program that runs an agent, and its *transcript* is the file in which it keeps a
session. A *turn* is a prompt with all that the agent said and did in answer. An *action* is one
tool call, less its bulk. A *notice* is text that the host put in the person's place.

Each module in `hosts/` decides once what is the person, the agent and the host, and tells a
`TurnBuilder`. Nothing here touches a store. Read `turns.py` first.
"""

from hmsync.transcripts.actions import Action, action_of
from hmsync.transcripts.following import Position, Progress, follow
from hmsync.transcripts.locations import transcripts_of
from hmsync.transcripts.turns import RecordedTurn, TurnBuilder, recorded_from_events
from hmsync.transcripts.words import is_withheld, own_words, storable_prompt

__all__ = [
    "Action",
    "Position",
    "Progress",
    "RecordedTurn",
    "TurnBuilder",
    "action_of",
    "follow",
    "is_withheld",
    "own_words",
    "recorded_from_events",
    "storable_prompt",
    "transcripts_of",
]
