"""Talking to one relay until both sides agree. Synchronous, with the transport passed in."""
