"""Moved to `hmsync.model.sentences`."""

from hmsync.model.sentences import prose_sentences as prose_sentences
