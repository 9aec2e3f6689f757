"""One module a format. Each has `read(source, reading)`, which yields items as it goes.

Read `../records.py` first, which defines the items, then `claude_ai.py` as a short example.
"""
