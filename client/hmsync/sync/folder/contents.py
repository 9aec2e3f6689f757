"""Reading and writing a folder's packs, while keeping this device's index of them true."""

from collections.abc import Sequence

from hmsync.model.errors import HmsyncError
from hmsync.sync.folder import files, packs
from hmsync.sync.folder.files import Folder, Listed
from hmsync.sync.folder.packs import Pack, Packed
from hmsync.sync.replica import Replica
from hmsync.sync.tables import folder_index
from hmsync.sync.tables.folder_index import File, FileState
from hmsync_protocol.wire import Invalid, NewerFormat


class Contents:
    """For one request. No transaction is open while a file is, as a drive may hang.

    Several processes may do this at once. The worst outcome is a second copy of some items.
    """

    def __init__(self, replica: Replica, folder: Folder, link: int, now: int) -> None:
        self.folder, self.link, self.db, self.now = folder, link, replica.core.db, now
        self.device, self.roster = replica.keys.public, replica.roster
        self._random_bytes = replica.core.random_bytes
        self._read: dict[str, Pack | None] = {}

    def indexed(self) -> dict[str, File]:
        with self.db.read() as sql:
            return folder_index.files(sql, self.link)

    def scan(self) -> None:
        """Opens only the files that are new or have changed."""
        # In this order, a pack that another process writes meanwhile does not look deleted.
        known, listed = self.indexed(), self.folder.list()
        changed = [path for path in listed if _has_changed(known.get(path), listed[path])]
        for path in sorted(changed, key=listed.__getitem__):
            self._index(path, listed[path], known.get(path))
        if gone := known.keys() - listed.keys():
            with self.db.write() as sql:
                folder_index.forget(sql, self.link, sorted(gone))
        if changed:
            self._mark_bad_copies()

    def read(self, path: str) -> Pack | None:
        """A pack that was whole. If it no longer is, its items are queued to be written again."""
        if path not in self._read:
            self._read[path] = None
            try:
                self._read[path] = self._open(path)[0]
            except FileNotFoundError:
                with self.db.write() as sql:
                    folder_index.forget(sql, self.link, [path])
            except (Invalid, OSError) as error:
                state: FileState = "damaged" if isinstance(error, Invalid) else "incomplete"
                with self.db.write() as sql:
                    folder_index.add_unusable(sql, self.link, path, "", state)
        return self._read[path]

    def write(
        self,
        items: Sequence[Packed],
        replacing: Sequence[str] = (),
        sequences: Sequence[int | None] = (),
    ) -> str:
        """The index changes last, so that it never omits what a file that is still there holds."""
        pack = Pack(self.device, self.now, tuple(items))
        data = packs.seal(pack, self.folder.space, self.roster, self._random_bytes)
        path, listed = self.folder.write(self.device, data)
        version = _version(listed, whole=True)
        for index, old in enumerate(replacing):
            try:
                self.folder.delete(old)
            except HmsyncError:
                if index == 0:  # or each retry would leave one more copy
                    self.folder.delete(path)
                raise
            self._read.pop(old, None)
        with self.db.write() as sql:
            folder_index.forget(sql, self.link, replacing, requeue=False)
            folder_index.add_whole(sql, self.link, path, version, len(data), pack, sequences)
        return path

    def delete(self, paths: Sequence[str]) -> None:
        """For files that hold nothing of use."""
        for path in paths:
            self.folder.delete(path)
        with self.db.write() as sql:
            folder_index.forget(sql, self.link, paths, requeue=False)

    def _open(self, path: str) -> tuple[Pack, int]:
        data = files.read(self.folder.root, path)
        return packs.unseal(data, self.folder.space), len(data)

    def _index(self, path: str, listed: Listed, known: File | None) -> None:
        state: FileState = "incomplete"
        version = _version(listed, whole=False)
        try:
            if listed != Listed():
                pack, size = self._open(path)
                with self.db.write() as sql:
                    version = _version(listed, whole=True)
                    folder_index.add_whole(sql, self.link, path, version, size, pack)
                return
        except FileNotFoundError:  # merged away since the listing
            return
        except NewerFormat:
            state = "newer"
        except Invalid:
            state = "damaged" if known and known.state in ("whole", "damaged") else "incomplete"
        except OSError:  # such as a file that is fetched on demand, while offline
            if known and (known.state == "whole" or not known.version):
                return
            version = ""
        with self.db.write() as sql:
            folder_index.add_unusable(sql, self.link, path, version, state)

    def _mark_bad_copies(self) -> None:
        """Nothing is awaited from a broken copy of a pack that is also here whole."""
        known = self.indexed().values()
        whole = {files.name_in(file.path) for file in known if file.state == "whole"}
        for file in known:
            if file.state == "incomplete" and files.name_in(file.path) in whole:
                with self.db.write() as sql:
                    folder_index.add_unusable(sql, self.link, file.path, file.version, "damaged")


def _has_changed(known: File | None, listed: Listed) -> bool:
    if known is None:
        return True
    whole = known.state == "whole"
    # A pack that has been read, and then left to the cloud to save room, is not lost.
    return not (whole and listed == Listed()) and known.version != _version(listed, whole=whole)


def _version(listed: Listed, *, whole: bool) -> str:
    """A file can be filled in at its final size and date, which only its change time shows. That
    is no reason to read a whole one again: sync programs move it by setting attributes."""
    return f"{listed.size} {listed.modified} {'' if whole else listed.changed}"
