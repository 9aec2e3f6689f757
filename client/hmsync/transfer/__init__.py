"""Bring memory in, take it out, and back it up."""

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
