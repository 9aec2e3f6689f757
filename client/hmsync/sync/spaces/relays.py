"""Adding and removing a space's relays. Other devices learn of it from the space's notes."""

from hmsync.model.errors import NotAllowed, NotFound
from hmsync.storage import local_values
from hmsync.sync.client import Post, RelayClient, explain
from hmsync.sync.log import links, notes
from hmsync.sync.log.replica import Replica
from hmsync.sync.log.replicas import Replicas
from hmsync_protocol.messages import SpaceRequest


def add(replicas: Replicas, post: Post, space: int, url: str, token: str | None) -> None:
    """The relay is tried first, so that a wrong address or token changes nothing."""
    with replicas.reading(space) as replica:
        known = url in links.urls(replica)
        if not known:
            _check_admin(replica)
        token = token or notes.token_for(replica, url)
        first = tuple(record.item for record in replica.roster.records.values())[:1]
        request, keys = SpaceRequest(replica.id, records=first, token=token), replica.keys
    refusal = RelayClient(post, url, keys, replicas.core.db).sync(request).spaces[0].refusal
    # Until it has the rest of the roster, a relay knows only the founder.
    if refusal and refusal.code != "not_member":
        raise explain(url, refusal)
    with replicas.changing(space) as replica:
        links.add(replica, url)
        if replica.role == "admin":
            notes.write(replica, ("relay", url, b"1"))
        personal = replica.load_personal()
        if token and personal and personal.can_write:
            notes.write(personal, ("token", url, token.encode()))
        elif token:
            local_values.put(replica.sql, notes.token_key(url), token)


def remove(replica: Replica, url: str) -> None:
    link = links.to(replica, url)
    if link is None or link.retiring:
        raise NotFound(f"{url} is not a relay of {replica.name!r}.", "See `hmsync relay list`.")
    _check_admin(replica)
    notes.write(replica, ("relay", url, b""))
    links.retire(replica, link.id)


def _check_admin(replica: Replica) -> None:
    if replica.role != "admin" or not replica.active:
        raise NotAllowed(
            f"Only an admin of {replica.name!r} changes its relays.", "See `hmsync member list`."
        )
