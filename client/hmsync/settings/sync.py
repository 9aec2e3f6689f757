"""The `[sync]` section."""

from typing import Annotated

from msgspec import Meta, Struct


class SyncSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How this device reaches its relays. Proxies come from HTTPS_PROXY and NO_PROXY."""

    # Off, nothing is sent or fetched until a command such as `hmsync sync` asks for it.
    automatic: bool = True
    pull_seconds: Annotated[float, Meta(ge=0, le=60)] = 0.3
    push_seconds: Annotated[float, Meta(ge=0, le=600)] = 2.0
    timeout_seconds: Annotated[float, Meta(gt=0, le=600)] = 20.0
    # A PEM file of certificate authorities to trust besides the system's.
    ca_file: str = ""
