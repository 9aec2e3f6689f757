"""A folder that another program carries between devices, as a relay for `personal`.

Its address is its absolute path on this device. A *pack* is an immutable, encrypted file of
records, entries and invites. Each device writes packs into its own subfolder, and reads all.

Read `relay.py` first: it answers a session as a relay would. `packs.py` is the format, `files.py`
the layout on disk, and `contents.py` keeps the local index in step with it. `compaction.py` merges
packs and erases from them, `setup.py` connects through a folder, and `usage.py` says who uses it.
"""
