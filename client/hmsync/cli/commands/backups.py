"""`hmsync backup`, `restore-backup` and `recovery-key`."""

import click

from hmsync.cli import options
from hmsync.cli.frame import command, homes
from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line, when


@command()
@click.argument("path")
def backup(session: Session, path: str) -> None:
    """Write an encrypted copy of this device.

    Your recovery key opens it. It is safe while agents are writing.
    If PATH is a folder, the file is named after the time. A new PATH without a suffix becomes one.

    \b
    Example:
      hmsync backup ~/Backups
    """
    from hmsync import transfer

    report = transfer.backup(session.store, path, prefer_folder=True)
    memories = counted(report.memories, "memory", "memories")
    size = f"{report.bytes / 1e6:,.1f} MB"
    session.emit(report, f"Backed up {memories} to {one_line(report.path)} ({size}).")
    if report.replaced:
        session.note("It replaced the file that was there. Name a folder to keep every backup.")
    if not session.store.sync_status().recovery_key_seen:
        session.note(
            "Only your recovery key opens this backup, and you have not seen it yet. "
            "Run `hmsync home recovery-key` now, and keep the words away from this machine."
        )


@command(homes, "restore-backup")
@click.argument("path")
@options.recovery_key(help="Asked for unless given.")
@click.option("--replace", is_flag=True, help="Move aside the device that is already here.")
def restore_backup(session: Session, path: str, recovery_key: str | None, replace: bool) -> None:
    """Make this a new device, with all that a backup holds.

    PATH is a backup, or a folder, whose newest is taken.
    Close agents and other programs that use hmsync first.

    \b
    Example:
      hmsync home restore-backup hmsync-20260314-093000.backup
    """
    from hmsync import transfer
    from hmsync.agents.background import client as background

    words = session.recovery_key(recovery_key)
    background.stop(session.home)
    report = transfer.restore_backup(path, words, home=session.home, replace=replace)
    memories = counted(report.memories, "memory", "memories")
    lines = [f"Restored {memories}, as they were on {when(report.taken_at)}."]
    if report.original_device:
        lines.append(
            "This device has keys of its own. If the one that was backed up is lost or replaced,"
            f" run `hmsync device remove {report.original_device[:8]}`."
        )
    if report.previous_files:
        aside = one_line(report.previous_files)
        lines.append(f"What was here is in {aside}. No purge reaches it: delete it when you can.")
    if report.unapplied_settings:
        lines.append(
            f"Not all settings were put in force. Read {one_line(report.unapplied_settings)}, "
            "and copy what you still want, such as [llm], into settings.toml."
        )
    session.emit(report, lines)


@command(homes, "recovery-key")
@click.option("--replace", is_flag=True, help="Make new words, in place of lost or exposed ones.")
@options.recovery_key("--old", help="With --replace: the new key keeps this one's rank.")
@options.yes
def recovery_key(session: Session, replace: bool, old: str | None, yes: bool) -> None:
    """Show the words that recover your backups and devices.

    Once this device is connected to a relay it no longer keeps them, and can only replace them.
    """
    if replace:
        session.confirm(
            "Replace the recovery key? Earlier backups still need the old one.", yes=yes
        )
        words = session.store.replace_recovery_key(old=old)
    elif old is not None:
        raise click.UsageError("--old needs --replace.", click.get_current_context())
    else:
        words = session.store.recovery_key()
    session.emit({"recovery_key": words}, words)
    if not session.json:
        session.note(
            "Write these words down, and keep them away from this machine. Anyone who has them "
            "can read your backups, and no one can open a backup without them."
        )
