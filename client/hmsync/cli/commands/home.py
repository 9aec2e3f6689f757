"""This device's own set-up: its key, its settings and its shell."""

from typing import TYPE_CHECKING

import click

from hmsync.cli import options
from hmsync.cli.frame import Section, command, hmsync
from hmsync.cli.session import Session
from hmsync.cli.text import dim, one_line, plain
from hmsync.storage.home import SETTINGS_FILE

if TYPE_CHECKING:
    from hmsync.storage.homekey import Keeper


@command(Section.CARE)
@options.recovery_key(help="Asked for unless given.")
def unlock(session: Session, recovery_key: str | None) -> None:
    """Open this device with your recovery key, if its own is lost.

    The key is then kept under HMSYNC_PASSPHRASE if that is set, else in the keyring or a file.
    """
    from hmsync.storage import homekey
    from hmsync.sync.recovery import home_secret

    words = session.recovery_key(recovery_key)
    homekey.keep(session.home, home_secret(session.home, words))
    _report_key(session)


@command(Section.CARE, "move-key")
@click.argument("keeper", type=click.Choice(["keyring", "passphrase", "file"]))
def move_key(session: Session, keeper: "Keeper") -> None:
    """Change where the database's key is kept.

    `passphrase` wraps it with HMSYNC_PASSPHRASE. To change the passphrase, move the key to the
    keyring or a file, and back with the new one.
    """
    from hmsync.storage import homekey

    homekey.move(session.store.home, keeper)
    _report_key(session)


@command(Section.CARE)
def settings(session: Session) -> None:
    """Show the settings in force, and where their file is."""
    import msgspec
    import tomlkit

    from hmsync.settings import load_settings

    path = session.home / SETTINGS_FILE
    values = msgspec.json.decode(msgspec.json.encode(load_settings(path)))
    session.emit(
        {"path": path, "settings": values},
        [dim(f"# {one_line(path)}"), plain(tomlkit.dumps(values)).rstrip()],
    )


@command(Section.CARE)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
def completion(session: Session, shell: str) -> None:
    """Print the script that completes commands and flags in SHELL.

    \b
    Example, for ~/.bashrc:
      eval "$(hmsync completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    script = completer(hmsync, {}, "hmsync", "_HMSYNC_COMPLETE").source()
    session.emit({"script": script}, script)


def _report_key(session: Session) -> None:
    from hmsync.storage.health import check_key
    from hmsync.storage.homekey import read_key_file

    home = session.home
    session.emit({"key": read_key_file(home).keeper}, f"Key: {one_line(check_key(home).detail)}")
