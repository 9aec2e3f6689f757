"""Embeddings: the model, and the work of giving each memory its vectors.

A *passage* is the part of a memory that gets one vector, and the *backlog* is the memories that
still lack theirs. Read `model_source.py` first.
"""
