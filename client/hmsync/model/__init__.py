"""Plain data and the rules that it obeys. No I/O.

A *draft* is what a caller asks to have written. It becomes an *edit*, a memory's edits add up to
its *state*, and callers get that back as a `Memory`. Read `memory.py` first, then `edits.py`.
"""
