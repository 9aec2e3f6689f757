"""The `[recall]` section."""

from msgspec import Struct


class RecallSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
