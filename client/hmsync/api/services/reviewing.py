"""Decisions in a review: each holds only for what its maker saw, and can be taken back."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from msgspec.structs import replace

from hmsync.api.base import Calls
from hmsync.lifecycle import doubts
from hmsync.lifecycle.errors import CannotUndo
from hmsync.lifecycle.reports import Doubt
from hmsync.model.edits import encode_edit
from hmsync.model.memory import Memory
from hmsync.model.versions import check_version
from hmsync.storage.fold import text_versions


@contextmanager
def unchanged(store: Calls, **seen: tuple[str, str | None]) -> Iterator[None]:
    """Runs the block in one transaction, if each memory still has the version that was seen.

    Each argument is an id and a version, named as the field to blame. No version is no check.
    """
    checks = [(store._find(id), v, field) for field, (id, v) in seen.items() if v is not None]
    with store._device.core.db.write() if checks else nullcontext():
        for place, version, field in checks:
            check_version(store._memory(place), version, field)
        yield


def reopen_doubt(store: Calls, id: str) -> Doubt:
    """Takes back either answer to a doubt."""
    return doubts.reopen(store._device.core, store._scope, id.strip())


def reopen_conflict(store: Calls, id: str) -> Memory:
    """Takes back the choice of one rival text, if that is the memory's last change of text.

    Each other rival is written beside the choice, as if another device had chosen differently.
    Every device then sees the conflict again.
    """
    place, core = store._find(id), store._device.core
    with core.ledger.batch() as connection:
        *earlier, (_, choice, _) = text_versions(core.ledger.edits(place.space, place.id))
        rivals = {each.edit.fields["text"] for each in earlier if each.id in choice.supersedes}
        chosen = choice.fields["text"]
        if chosen not in rivals or len(rivals) < 2 or core.writer.state(place).conflict:
            raise CannotUndo(
                f"The text of memory {place.id[:8]} was not last set by choosing a version.",
                "See its versions with `hmsync memory history`, and use `hmsync edit`.",
            )
        others = [
            replace(choice, fields={**choice.fields, "text": text}, nonce=core.random_bytes(8))
            for text in sorted(rivals - {chosen})
        ]
        space = core.spaces.get(place.space)
        core.ledger.adopt(connection, space, [(edit, encode_edit(edit)) for edit in others])
    return store._memory(place)
