"""What someone with, and without, a device's key could find in its files."""

import subprocess
import sys

_CAT = "import sys\nfor p in sys.argv[1:]: sys.stdout.buffer.write(open(p, 'rb').read())"


def decrypted_pages(store):
    """Every page of the database, free ones included."""
    with store._device.core.db.read() as connection:
        return connection.serialize("main")


def raw_files(folder):
    # Read by a child: closing a file in this process would drop SQLite's locks on it.
    files = [path for path in folder.rglob("*") if path.is_file()]
    return subprocess.check_output([sys.executable, "-Sc", _CAT, *files])
