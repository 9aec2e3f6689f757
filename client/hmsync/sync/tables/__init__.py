"""The `sync_*` tables. Each module names those that it owns, and may join the others.

Read `entry_log.py` first. The schema starts in `storage/schema/m001/40_sync.sql`.
"""
