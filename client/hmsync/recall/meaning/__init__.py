"""Vectors: the embedding model, and the work of giving each memory its own."""
