"""When to sync. Read `machine.py` first: it decides for one relay, and does no I/O.

A *worker* drives one machine. The *scheduler* keeps a worker for each relay, and has callers wait.
"""
