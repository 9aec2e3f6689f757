"""Bring memory in, take it out, and back it up."""

from importlib import import_module
from typing import TYPE_CHECKING

# A hook may want one reader, so nothing else loads until it is named.
if TYPE_CHECKING:
    from hmsync.transfer.backups import backup
    from hmsync.transfer.exporting import export, export_lines
    from hmsync.transfer.importing import import_path, import_stream
    from hmsync.transfer.reports import BackupReport, ExportReport, ImportReport, RestoreReport
    from hmsync.transfer.restoring import restore_backup

__all__ = [
    "BackupReport",
    "ExportReport",
    "ImportReport",
    "RestoreReport",
    "backup",
    "export",
    "export_lines",
    "import_path",
    "import_stream",
    "restore_backup",
]


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in ("reports", "exporting", "importing", "backups", "restoring"):
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
