"""Bring memory in, take it out, and back it up.

A *source* is one file to import, and a *reader* turns its format into *records*, which are memories
to be. Read `importing.py` first. The store's side is in `api/services/transfer/`.
"""

from hmsync.transfer.backups import backup
from hmsync.transfer.errors import BadBackup, HomeInUse, ImportFailed, NotWritten
from hmsync.transfer.exporting import export, export_lines
from hmsync.transfer.importing import import_path, import_paths, import_stream
from hmsync.transfer.reports import BackupReport, ExportReport, ImportReport, RestoreReport
from hmsync.transfer.restoring import restore_backup

__all__ = [
    "BackupReport",
    "BadBackup",
    "ExportReport",
    "HomeInUse",
    "ImportFailed",
    "ImportReport",
    "NotWritten",
    "RestoreReport",
    "backup",
    "export",
    "export_lines",
    "import_path",
    "import_paths",
    "import_stream",
    "restore_backup",
]
