"""Decides, from their words alone, whether a new note repeats or replaces an old one.

A *claim* is what a note asserts, in *clauses*. A *slot* is a place where two clauses differ. A
*verdict* says that the new note repeats the old, replaces it, is doubtful or is unrelated.

Read `verdicts.py` first. It tries `people` and the `rules`, which are sure when they match, and
then the fitted `model`. No embedding or language model is involved, so all devices judge alike.
"""
