"""Plans an install or uninstall in full, and only then writes it."""

import codecs
import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from hmsync.agents.errors import ConfigUnusable
from hmsync.agents.hosts.catalog import Host, all_hosts, hosts_named
from hmsync.agents.hosts.files import File, SettingsFile
from hmsync.agents.hosts.machine import Machine
from hmsync.model.redaction import redact

_SHOWN_CHARS_MAX = 300


@dataclass(frozen=True)
class Change:
    """A file's text before and after, with plain line ends. None stands for no file."""

    file: File
    before: str | None
    after: str | None

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "update"

    @property
    def diff(self) -> list[str]:
        """A settings file's changed lines, without any other server's secret that they hold."""
        if not isinstance(self.file, SettingsFile):
            return []
        before, after = (self.before or "").splitlines(), (self.after or "").splitlines()
        lines = [line for line in unified_diff(before, after, n=0) if line[0] in "+-"][2:]
        return [redact(line)[:_SHOWN_CHARS_MAX] for line in lines]


@dataclass(frozen=True)
class Plan:
    host: Host
    changes: list[Change]
    left_alone: Sequence[str] = ()  # what hmsync would set, were it not the user's already
    next_step: str = "Restart it."

    def report(self) -> dict[str, object]:
        changes = [{"path": c.path, "action": c.action, "diff": c.diff} for c in self.changes]
        return {"host": self.host.name, "changes": changes, "left_alone": self.left_alone}


def plan_install(names: Sequence[str], machine: Machine) -> list[Plan]:
    """For the named hosts, or else for those that are on this computer."""
    hosts = hosts_named(names, machine) or [host for host in all_hosts(machine) if host.is_present]
    plans: list[Plan] = []
    for host in hosts:
        changes = _plan(_unplanned(host, plans), lambda file, text: file.installed(text))
        kept = [thing for file in host.files for thing in file.left_alone(_read(file.path))]
        plans.append(Plan(host, changes, kept, host.next_step))
    return plans


def plan_uninstall(names: Sequence[str], machine: Machine) -> list[Plan]:
    """For the named hosts, or else for all. Skills that another host still uses stay."""
    installed = installed_hosts(machine)
    hosts = hosts_named(names, machine) or installed
    leaving = {host.name for host in hosts}
    needed = {file.path for host in installed if host.name not in leaving for file in host.files}
    plans: list[Plan] = []
    for host in hosts:
        files = [file for file in _unplanned(host, plans) if file.path not in needed]
        plans.append(Plan(host, _plan(files, lambda file, text: file.uninstalled(text))))
    return plans


def installed_hosts(machine: Machine) -> list[Host]:
    """One whose settings cannot be read counts."""
    return [host for host in all_hosts(machine) if _may_be_installed(host)]


def is_installed(host: Host) -> bool:
    settings = [file for file in host.files if isinstance(file, SettingsFile)]
    return bool(_plan(settings, lambda file, text: file.uninstalled(text)))


def apply(changes: Iterable[Change]) -> None:
    for change in changes:
        if _read(change.path) != change.before:
            raise ConfigUnusable(f"{change.path} has just been changed.", "Run the command again.")
        try:
            if change.after is None:
                _delete(change.path)
            else:
                _write(change.path, change.after)
        except OSError as error:
            raise ConfigUnusable(
                f"Cannot write {change.path}: {error.strerror}.",
                "Make it writable, and run the command again.",
            ) from error


def _unplanned(host: Host, plans: list[Plan]) -> list[File]:
    planned = {change.path for plan in plans for change in plan.changes}
    return [file for file in host.files if file.path not in planned]


def _may_be_installed(host: Host) -> bool:
    try:
        return is_installed(host)
    except ConfigUnusable:
        return True


def _plan(files: Iterable[File], edit: Callable[[File, str | None], str | None]) -> list[Change]:
    changes = []
    for file in files:
        before = _read(file.path)
        try:
            after = edit(file, before)
        except ValueError as error:
            raise _unusable(file.path, str(error)) from error
        if after != before:
            changes.append(Change(file, before, after))
    return changes


def _read(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise _unusable(path, "it is not saved as UTF-8") from error
    except OSError as error:
        raise _unusable(path, str(error.strerror)) from error


def _unusable(path: Path, reason: str) -> ConfigUnusable:
    return ConfigUnusable(
        f"{path} was left as it is, because it cannot be read: {reason}.",
        "Repair the file and run the command again, or name only the other hosts.",
    )


def _write(path: Path, text: str) -> None:
    """Replaces the file at once, and keeps its link, mode, line ends and byte order mark."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.read_bytes() if path.exists() else b""
    if b"\r\n" in old:
        text = text.replace("\n", "\r\n")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.touch(0o600)
        with draft.open("wb") as file:
            file.write(text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"))
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _delete(path: Path) -> None:
    path.unlink()
    if path.parent.name.startswith("hmsync"):
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
        with contextlib.suppress(OSError):  # The folder holds something else as well.
            path.parent.rmdir()
