"""Bearer tokens for this device's local servers."""

from hmsync.storage.tokens import checked_token, kept_token, new_token

__all__ = ["checked_token", "kept_token", "new_token"]
