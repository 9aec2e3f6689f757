"""The `[agents]` section."""

from msgspec import Struct


class AgentsSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
