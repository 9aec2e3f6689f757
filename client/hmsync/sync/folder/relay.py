"""A folder that answers a session's requests as a relay would.

A relay's two logs are, here, the packs' items in the order in which this device found them. Items
that come twice, or ahead of their roster, are for the usual receive pipeline to deal with.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import alerts
from hmsync.sync.folder import compaction, usage
from hmsync.sync.folder.contents import Contents
from hmsync.sync.folder.files import Folder, space_folders
from hmsync.sync.folder.packs import ItemKind, Packed
from hmsync.sync.formats.keys import Keys
from hmsync.sync.replicas import Replicas
from hmsync.sync.tables import entry_log, folder_index, relay_state
from hmsync_protocol.entries import entry_id
from hmsync_protocol.limits import PAGE_BYTES, PAGE_ITEMS_MAX
from hmsync_protocol.messages import (
    Cursor,
    Logged,
    Page,
    Refusal,
    SpaceReply,
    SpaceRequest,
    SyncReply,
)
from hmsync_protocol.records import record_id
from hmsync_protocol.wire import Item

_ONLY_PERSONAL = Refusal("personal_only", "")
_REMOVED = Refusal("removed", "")


class FolderRelay:
    """`calling` surrounds all work on the folder, which can take as long as a network does."""

    def __init__(
        self,
        replicas: Replicas,
        url: str,
        keys: Keys,
        calling: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.url, self.keys = url, keys
        self._replicas, self._calling = replicas, calling
        self._compacted_at: object = None
        self._others: set[str] | None = None

    def sync(self, *spaces: SpaceRequest) -> SyncReply:
        with self._calling():
            contents = self._contents()
            answers = tuple(
                _answer(contents, request)
                if contents and request.space == contents.folder.space
                else SpaceReply(request.space, _ONLY_PERSONAL)
                for request in spaces
            )
            if contents:
                self._warn_of_others(contents)
        return SyncReply(answers, self._replicas.now())

    def compact(self) -> None:
        """For the end of a session, when the device knows of every erasure that the folder does."""
        if not (contents := self._contents()) or not contents.roster.role(contents.device):
            return
        with self._replicas.reading(PERSONAL_ID) as replica:
            newest = entry_log.newest(replica.sql), folder_index.newest(replica.sql)
        # Invites expire with time alone, so it is also done once an hour.
        state = newest, len(contents.roster.records), contents.now // 3600
        if state != self._compacted_at:
            with self._calling():
                compaction.run(contents)
            self._compacted_at = state

    def _warn_of_others(self, contents: Contents) -> None:
        folder, core, id = contents.folder, self._replicas.core, self.url.encode()
        others = space_folders(folder.root) - {folder.name}
        if not others:
            alerts.withdraw(core, id)
        elif others != self._others:
            text = usage.second_memory(folder.root / min(others))
            alerts.add(core, id, folder.space, text, contents.now)
        self._others = others

    def _contents(self) -> Contents | None:
        if not self._replicas.personal_connected:
            return None
        with self._replicas.reading(PERSONAL_ID) as replica:
            link, folder = relay_state.to(replica, self.url), Folder(Path(self.url), replica.id)
            return Contents(replica, folder, link.id, self._replicas.now()) if link else None


def _answer(contents: Contents, request: SpaceRequest) -> SpaceReply:
    """Nothing can refuse a removed device here, so it refuses itself."""
    contents.scan()
    removed = contents.roster.access(contents.device, contents.now) == "removed"
    items = [Packed("record", record_id(item.body), item) for item in request.records]
    if not removed:
        with contents.db.read() as sql:
            held = {row.id for row in folder_index.invites(sql, contents.link)}
        invites = (each for each in request.invites if each.key not in held)
        items += [Packed("invite", each.key, Item(each.box, b"")) for each in invites]
        items += [Packed("entry", entry_id(item.body), item) for item in request.entries]
    written = contents.write(items) if items else None
    roster = _page(contents, "record", request.roster_cursor or Cursor(), written)
    if removed:
        return SpaceReply(request.space, _REMOVED, roster=roster)
    # New records may remove this device, so it gets entries only once it has applied them.
    if any(logged.item for logged in roster.items):
        return SpaceReply(request.space, roster=roster)
    entries = _page(contents, "entry", request.entry_cursor or Cursor(), written)
    return SpaceReply(request.space, roster=roster, entries=entries)


def _page(contents: Contents, kind: ItemKind, cursor: Cursor, written: str | None) -> Page:
    """A cursor's hash is the sequence of the last item that it has passed."""
    last, items, room = int.from_bytes(cursor.hash), [], PAGE_BYTES
    with contents.db.read() as sql:
        rows = folder_index.after(sql, contents.link, kind, last, PAGE_ITEMS_MAX)
    for row in rows:
        if room <= 0:
            break
        if row.path == written:
            items.append(Logged(row.id))
        elif pack := contents.read(row.path):
            items.append(Logged(row.id, pack.items[row.number].item))
            room -= pack.items[row.number].item.size
        last = row.sequence
    with contents.db.read() as sql:
        left = folder_index.count_after(sql, contents.link, kind, last)
    return Page(tuple(items), cursor.position + len(items) + left, hash=last.to_bytes(8))
