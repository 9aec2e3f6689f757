"""Expected failures of recall."""

from hmsync.model.errors import HmsyncError


class ModelUnavailable(HmsyncError):
    """The embedding model cannot be downloaded, loaded or run. Keywords still work."""
