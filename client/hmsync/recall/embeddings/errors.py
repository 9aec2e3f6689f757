"""Expected failures of recall."""

from hmsync.model.errors import HmsyncError


class ModelUnavailable(HmsyncError):
    """A model cannot be downloaded, loaded or run. Keywords still work."""
