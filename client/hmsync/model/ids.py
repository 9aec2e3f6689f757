"""Memory ids that two devices arrive at without talking."""

import hashlib

import msgspec

from hmsync.model.filters import Scope
from hmsync.model.limits import ID_CHARS


def keyed_id(space_salt: str, scope: Scope, key: str) -> str:
    return _hash("key", space_salt, scope.namespace, scope.user, key)


def id_after(purged_id: str) -> str:
    """The id that a key gets once its last memory has been purged."""
    return _hash("after", purged_id)


def _hash(*parts: str) -> str:
    message = msgspec.msgpack.encode(["hmsync memory id 1", *parts])
    return hashlib.sha256(message).hexdigest()[:ID_CHARS]
