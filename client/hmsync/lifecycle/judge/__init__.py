"""Decides, from their words alone, whether a new note repeats or replaces an old one.

`words` reads tokens, `claims` reads sentences, `rules` (with `slots` and `displacement`) holds the
ways in which one claim can overturn another, and `verdicts` weighs them. No model is involved, so
all devices judge alike.
"""
