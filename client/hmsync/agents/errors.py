"""Failures of the installers, hooks and background process."""

from hmsync.model.errors import HmsyncError


class ConfigUnusable(HmsyncError):
    """A host's settings file cannot be read, understood or written."""


class BackgroundFailed(HmsyncError):
    """The background process did not start, answer or stop."""
