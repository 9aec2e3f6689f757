"""Starting, joining, recovering and adding through a folder. A failure changes nothing here."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from hmsync.model.errors import InvalidInput, NotAllowed, NotFound
from hmsync.model.sync_reports import SyncReport
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import recovery
from hmsync.sync.client import Post
from hmsync.sync.errors import BadInvite, RelayUnreachable, WrongRecoveryKey
from hmsync.sync.folder import files, packs
from hmsync.sync.folder.files import Folder
from hmsync.sync.formats.keys import Keys
from hmsync.sync.replicas import Replicas
from hmsync.sync.spaces import creating, device_file, invites, joining
from hmsync.sync.spaces.invites import Code, Welcome
from hmsync.sync.tables import relay_state
from hmsync.sync.transport.racing import as_they_finish
from hmsync_protocol.records import check_record
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid

_WAIT = "Check the path, and wait until the folder has synced from your other device."


def looks_like_a_path(text: object) -> bool:
    """As opposed to a relay's address, even one that lacks its scheme."""
    if not isinstance(text, str):
        return isinstance(text, os.PathLike)
    return "://" not in text and (text.startswith(("~", ".")) or Path(text).is_absolute())


def parse_path(path: str | os.PathLike[str]) -> Path:
    """Given the folder that hmsync made, it takes the one that holds it."""
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text.strip() or not text.isprintable() or "://" in text:
        raise InvalidInput(f"{path!r} is not a folder's path.", "Give one like ~/Dropbox.")
    # Links are not resolved: one may lead elsewhere once its drive is mounted.
    root = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    return root.parent if files.SPACE_FOLDER.fullmatch(root.name) else root


def create(replicas: Replicas, root: Path, name: str | None) -> None:
    if files.space_folders(root):
        raise InvalidInput(
            f"{root} already holds someone's memory.",
            "If it is yours, add `--code` with a code from `hmsync invite`, or `--recover` with"
            " your recovery key. If it is another person's, choose a folder of your own.",
        )
    device = replicas.own_keys().public
    creating.found_personal_on(
        replicas, str(root), name, lambda first: Folder(root, first.id).create(device), ()
    )


def add(replicas: Replicas, space: int, root: Path) -> None:
    """Also for a folder that is in use and has been emptied, which the next sync then fills."""
    if space != PERSONAL_ID:
        raise NotAllowed(
            "A folder can hold only `personal`, as it cannot keep a removed member out.",
            "Give a company space a relay: `hmsync relay add URL --space NAME`.",
        )
    with replicas.reading(space) as replica:
        replica.require_writer()
        folder, device = Folder(root, replica.id), replica.keys.public
    folder.create(device)
    with replicas.changing(space) as replica:
        relay_state.add(replica, str(root))
        replica.request_maintenance()  # which tells the other devices
        device_file.save_after_commit(replicas.core)


def remove(
    replicas: Replicas, space: int, root: Path, sync: Callable[[], SyncReport]
) -> SyncReport:
    """On this device only. A last sync tells the others, if the folder is still there."""
    with replicas.changing(space) as replica:
        if not (link := relay_state.to(replica, str(root))):
            problem = f"{root} is not a folder of {replica.name!r}."
            raise NotFound(problem, "See `hmsync relay list`.")
        relay_state.retire(replica, link.id)
        replica.request_maintenance()
    report = sync()
    with replicas.changing(space) as replica:
        relay_state.drop(replica, link.id)
        device_file.save_after_commit(replicas.core)
    return report


def join(replicas: Replicas, post: Post, root: Path, code: Code, name: str | None) -> int:
    if not code.own_device:
        raise BadInvite(
            "That code is for a company space, and a folder holds only `personal`.",
            "Use it without `--folder`.",
        )
    claim = partial(_claim, replicas, root, code)
    return joining.join(replicas, post, code, name, as_they_finish, claim)


def recover(replicas: Replicas, root: Path, words: Keys) -> int:
    if not (space_folders := files.space_folders(root)):
        raise RelayUnreachable(f"{root} has no hmsync files.", _WAIT)
    for space in filter(None, (_space_of(root, name, words) for name in sorted(space_folders))):
        folder = Folder(root, space)
        roster, _ = _read_roster(folder, b"")
        if recovery.consented(words.public, roster):
            folder.create(replicas.own_keys().public)
            entered = joining.enter_recovered(replicas, [roster], str(root), words)
            with replicas.changing(entered) as replica:  # it may have been in the space already
                relay_state.add(replica, str(root))
            return entered
    raise WrongRecoveryKey(
        f"{root} holds no memory for this recovery key.",
        "Check that these are your latest words, and that the folder is yours and has synced.",
    )


def _claim(replicas: Replicas, root: Path, code: Code) -> joining.Claimed:
    folder, key = Folder(root, code.space), code.keys().public
    roster, boxes = _read_roster(folder, key) if folder.is_present() else (Roster(), [])
    if roster.access(key, replicas.now()) == "removed":
        raise BadInvite(
            "The invite code has been used, or has expired or been withdrawn.",
            "Run `hmsync invite` on a connected device for a new one.",
        )
    for box in boxes if code.head in roster.records else ():
        with suppress(Invalid):
            own, *others = invites.open_welcome(code, box).spaces
            if own.space == code.space:
                folder.create(replicas.own_keys().public)
                return roster, Welcome((replace(own, relays=(str(root), *own.relays)), *others))
    raise RelayUnreachable(f"The invite has not arrived in {root} yet.", _WAIT)


def _read_roster(folder: Folder, invite: bytes) -> tuple[Roster, list[bytes]]:
    """As much of it as has arrived, and the boxes that are there for one invite."""
    records, boxes = [], []
    for data in _whole_files(folder.root, folder.list()):
        with suppress(Invalid):
            for each in packs.unseal(data, folder.space).items:
                if each.kind == "record":
                    records.append(check_record(each.item, folder.space))
                elif (each.kind, each.id) == ("invite", invite):
                    boxes.append(each.item.body)
    return Roster(records), boxes


def _space_of(root: Path, space_folder: str, words: Keys) -> bytes | None:
    for data in _whole_files(root, files.list_packs(root, space_folder)):
        with suppress(Invalid):
            if (space := packs.space_of(data, words)) and Folder(root, space).name == space_folder:
                return space
    return None


def _whole_files(root: Path, listed: dict[str, files.Listed]) -> Iterator[bytes]:
    """The rest have not arrived, which the first sync reports."""
    for path in sorted(listed):
        try:
            yield files.read(root, path)
        except PermissionError:
            with files.explaining_errors(root):
                raise
        except (Invalid, OSError):
            continue
