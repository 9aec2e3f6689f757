"""Failures of the life cycle."""

from hmsync.model.errors import HmsyncError


class ModelFailed(HmsyncError):
    """The language model could not be reached, or its answer was not usable."""


class PromptTooLong(ModelFailed):
    """The prompt does not fit the model's context."""


class CannotUndo(HmsyncError):
    """The memories have changed since sleep's change, so undoing it would lose something."""
