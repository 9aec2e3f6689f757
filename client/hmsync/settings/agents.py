"""The `[agents]` section."""

from typing import Annotated

from msgspec import Meta, Struct

_Tokens = Annotated[int, Meta(ge=0, le=8_000)]


class AgentsSettings(Struct, frozen=True, forbid_unknown_fields=True):
    capture: bool = True
    capture_off: tuple[str, ...] = ()  # projects whose conversations are not recorded
    briefing_tokens: _Tokens = 3_000
    prompt_tokens: _Tokens = 1_000
    session_tokens: Annotated[int, Meta(ge=0, le=200_000)] = 6_000  # from all hooks together
    checkpoint_every: Annotated[int, Meta(ge=1, le=100)] = 4  # exchanges
    idle_minutes: Annotated[float, Meta(gt=0)] = 15  # before the background process ends
