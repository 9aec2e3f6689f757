"""Puts stored text before a model: marked as data, unable to close its block, within a budget."""

from hmsync.recall.blocks import attribution, defuse, disarm, estimate_tokens, shorten, wrap

__all__ = ["attribution", "defuse", "disarm", "estimate_tokens", "shorten", "wrap"]
