"""The tables, and the queries over them. Read `schema.py` first.

A *place* is a position in one of a space's two append-only logs, with the item that is there.
"""
