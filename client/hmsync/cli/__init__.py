"""The `hmsync` command. Read `main.py` first, then `frame.py`. The commands are in `commands/`.

A *session* here is one run of a command: its store, and the person or script at the other end.
"""
