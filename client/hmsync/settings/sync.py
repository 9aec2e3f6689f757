"""The `[sync]` section."""

from msgspec import Struct


class SyncSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
