"""Adding and removing a space's relays. Other devices learn of it from the space's notes."""

from hmsync.model.errors import NotAllowed, NotFound
from hmsync.storage import local_values
from hmsync.sync.client import Post, RelayClient, explain
from hmsync.sync.log import outbox
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.tables import relay_state, shared_settings
from hmsync_protocol.messages import SpaceRequest


def add(replicas: Replicas, post: Post, space: int, url: str, token: str | None) -> None:
    """The relay is tried first, so that a wrong address or token changes nothing.

    Only an admin puts a space on a new relay. Anyone may dial one that has it, as they must if
    the old one died before they heard of the move.
    """
    with replicas.reading(space) as replica:
        may_create = replica.role == "admin" or url in relay_state.urls(replica)
        token = (token or shared_settings.token_for(replica, url)) if may_create else ""
        first = tuple(record.item for record in replica.roster.records.values())[:1]
        request = SpaceRequest(replica.id, records=first, token=token)
        keys, name = replica.keys, replica.name
    refusal = RelayClient(post, url, keys, replicas.core.db).sync(request).spaces[0].refusal
    if refusal and refusal.code == "unknown_space" and not may_create:
        raise _not_an_admin(name)
    # Until it has the rest of the roster, a relay knows only the founder.
    if refusal and refusal.code != "not_member":
        raise explain(url, refusal)
    with replicas.changing(space) as replica:
        relay_state.add(replica, url)
        if replica.role == "admin":
            outbox.share(replica, ("relay", url, b"1"))
        personal = replica.load_personal()
        if token and personal and personal.can_write:
            outbox.share(personal, ("token", url, token.encode()))
        elif token:
            local_values.put(replica.sql, shared_settings.token_key(url), token)


def remove(replica: Replica, url: str) -> None:
    link = relay_state.to(replica, url)
    if link is None or link.retiring:
        raise NotFound(f"{url} is not a relay of {replica.name!r}.", "See `hmsync relay list`.")
    if replica.role != "admin":
        raise _not_an_admin(replica.name)
    outbox.share(replica, ("relay", url, b""))
    relay_state.retire(replica, link.id)


def _not_an_admin(space: str) -> NotAllowed:
    problem = f"Only an admin of {space!r} changes its relays."
    return NotAllowed(problem, "See `hmsync member list`.")
