"""The store's side of import, export and backup. `hmsync.transfer` has the files' side.

A *record* is a memory as another product has it. Read `importer.py` first.
"""
