"""The calls of `Store` for applications: their chats, and their end users."""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Self

import msgspec

from hmsync.api.base import Calls
from hmsync.model.drafts import Draft, parse_draft
from hmsync.model.errors import InvalidInput
from hmsync.model.filters import parse_scope
from hmsync.model.ids import keyed_id
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.messages import Message, read_messages
from hmsync.model.users import User
from hmsync.recall.importance import detect_importance
from hmsync.storage import users


class ApplicationCalls(Calls):
    def add_messages(
        self,
        messages: Iterable[Any],
        *,
        session: str | None = None,
        project: str | None = None,
        tags: Sequence[str] | None = None,
        source: str | None = None,
        at: datetime | None = None,
        meta: Mapping[str, Any] | None = None,
        space: str | None = None,
    ) -> list[Memory]:
        """Remember a chat, given as `{"role": ..., "content": ...}` items: all of it or none.

        Each message of the user or the assistant becomes an `exchange`, with credentials removed.
        With a `session`, the whole history can be passed each time: what is known stays as it is.
        """
        given = {
            name: value for name, value in locals().items() if name not in ("self", "messages")
        }
        common = parse_draft({"text": "-", "kind": "exchange", **given})
        core = self._device.core
        drafts = list(_drafts(read_messages(messages), given, common.at or core.clock()))
        target, rows = core.spaces.named(space or PERSONAL), []
        with core.ledger.batch():
            for draft in drafts:
                # A history that is replayed must not undo an edit, or bring back what was erased.
                id = draft.key and keyed_id(target.salt, self._scope, draft.key)
                if id and core.ledger.state(target.id, id):
                    rows.append(core.reader.find(id, self._scope, target.id).row)
                elif not (id and core.ledger.is_purged(target.id, id)):
                    rows.append(core.writer.add([draft], self._scope)[0].row)
            memories = core.reader.memories(rows)
        return [memories[row] for row in rows]

    @property
    def user(self) -> str | None:
        """The end user whom `for_user` confined this store to."""
        return self._scope.user or None

    def for_user(self, name: str, *, namespace: str = "") -> Self:
        """A store that reaches only one end user's memories, in one application's `namespace`.

        It shares this store's resources, so it is cheap to make and needs no closing.
        """
        self._owner_device()
        confined = copy.copy(self)
        confined._scope = parse_scope(name, namespace)
        return confined

    def users(self) -> list[User]:
        """The end users who have memories here."""
        return users.everyone(self._synced_owner_device().core)

    def purge_user(self, name: str, *, namespace: str = "") -> int:
        """Purge all of an end user's memories, on every device and relay. Returns how many."""
        device, scope = self._synced_owner_device(), parse_scope(name, namespace)
        places = users.memories_of(device.core, scope) + device.sync.held_memories_of(scope)
        device.lifecycle.erase(scope)
        if places:
            device.sync.purge(places)
        else:
            device.core.eraser.secure_vacuum()  # as a purge does, for what short-term memory held
        return len(places)


def _drafts(messages: Iterable[Message], given: dict[str, Any], at: datetime) -> Iterator[Draft]:
    repeats: Counter[tuple[str, str]] = Counter()
    for position, speaker, text in messages:
        # Microseconds apart, so that the order of the messages is that of their times.
        own = {"text": text, "speaker": speaker, "at": at + timedelta(microseconds=position)}
        try:
            draft = parse_draft({**given, **own, "kind": "exchange"})
        except InvalidInput as error:
            error.item = position
            raise
        draft.importance = detect_importance(text, "exchange")
        if draft.session:
            repeats[speaker, text] += 1
            named = (draft.project, draft.session, speaker, text, repeats[speaker, text])
            draft.key = f"message:{hashlib.sha256(msgspec.msgpack.encode(named)).hexdigest()}"
        yield draft
