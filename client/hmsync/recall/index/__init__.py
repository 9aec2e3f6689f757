"""What is kept for search: terms and facts on disk, and their copy in arrays.

A *document* is what the index holds for one memory. A *catalog* is one scope's documents as arrays,
a *mask* says which of them pass a search's filters, and a term's *postings* are those that hold it.
Read `documents.py` first, then `writer.py` and `catalog.py`.
"""
