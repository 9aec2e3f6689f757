"""Failures of the life cycle."""

from hmsync.model.errors import HmsyncError


class ModelFailed(HmsyncError):
    """The language model could not be reached, or its answer was not usable."""


class SleepBusy(HmsyncError):
    """Another process has been sleeping on this home for longer than we would wait."""


class CannotUndo(HmsyncError):
    """The change was undone already, or its memories have changed since."""
