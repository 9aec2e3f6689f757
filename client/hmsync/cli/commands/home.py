"""This device's own set-up: its key, its settings and its shell."""

from typing import TYPE_CHECKING

import click

from hmsync.api.services.places import SETTINGS_FILE
from hmsync.cli import options
from hmsync.cli.frame import command, hmsync, homes
from hmsync.cli.session import Session
from hmsync.cli.text import dim, one_line, plain

if TYPE_CHECKING:
    from hmsync.api.services.home_key import Keeper


@command(homes)
@options.recovery_key(help="Asked for unless given.")
def unlock(session: Session, recovery_key: str | None) -> None:
    """Open this device with your recovery key, if its own is lost.

    The key is then kept under HMSYNC_PASSPHRASE if that is set, else in the keyring or a file.
    """
    from hmsync.api.services import home_key

    home_key.restore(session.home, session.recovery_key(recovery_key))
    _report_key(session)


@command(homes, "move-key")
@click.argument("keeper", type=click.Choice(["keyring", "passphrase", "file"]))
def move_key(session: Session, keeper: "Keeper") -> None:
    """Change where the database's key is kept.

    `passphrase` wraps it with HMSYNC_PASSPHRASE. To change the passphrase, move the key to the
    keyring or a file, and back with the new one.
    """
    from hmsync.api.services import home_key

    home_key.move(session.store.home, keeper)
    _report_key(session)


@command(homes)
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


@command()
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
    from hmsync.api.services import home_key

    keeper, detail = home_key.describe(session.home)
    session.emit({"key": keeper}, f"Key: {one_line(detail)}")
