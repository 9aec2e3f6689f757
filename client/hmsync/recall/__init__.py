"""Finds memories, and chooses which to put before an agent.

A *hit* is a memory that a search found, with its score. A *passage* is a few lines of a memory. A
*record* is a session's own trace, a whole exchange or a handoff, as against a *statement*, which
is written to be recalled. A *block* is the delimited text that a model is given, and an *entry*
is one memory in it.

Read `service.py` first. `index/` holds keywords and vectors, `search/` ranks, `reranker/` reorders,
and `context.py` decides what a prompt is given.
"""
