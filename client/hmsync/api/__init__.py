"""The calls of `Store`, one mixin for each group. They check arguments and delegate.

A *device* is an open home with its parts put together. A *scope* is whose memories a store reaches:
the owner's, or one end user's. Read `base.py` first, then `device.py` and `memories.py`.
"""
