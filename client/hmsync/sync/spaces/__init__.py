"""Creating, joining and leaving spaces, and changing their members. Read `membership.py` first.

A *person* has *devices* and a *recovery key*. An *alias* is a device's other key in one space.
"""
