"""Deleting a space: an admin removes everyone, and then has each relay erase the entries.

The removal is an ordinary record, so devices and relays of 0.1.0 obey it too. Other devices keep
their copy, read-only, until their owner drops it.
"""

from hmsync.model.deletion import Deletion, Leftover
from hmsync.model.errors import NotAllowed
from hmsync.sync import status
from hmsync.sync.client import RelayClient
from hmsync.sync.errors import RelayRefused, RelayUnreachable
from hmsync.sync.log import roster_log
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.scheduling.scheduler import Scheduler
from hmsync.sync.spaces import leaving
from hmsync.sync.tables import entry_graph, relay_state, shared_settings
from hmsync_protocol import messages, records


def delete(replicas: Replicas, scheduler: Scheduler, name: str) -> Deletion:
    """Safe to repeat. Once every relay has confirmed, the space is dropped here as on leaving."""
    space = replicas.named(name)
    scheduler.sync()
    with replicas.changing(space) as replica:
        if not (replica.roster.is_deleted and replica.roster.was_admin(replica.keys.public)):
            _check_may_delete(replicas, replica)
            if why := status.why_unread(replica):  # a relay may have the only copy of an entry
                problem = f"Nothing was changed, as no relay of {name!r} could be read to its end."
                raise RelayUnreachable(problem, why)
            _remove_everyone(replica)
        urls = [link.url for link in relay_state.of(replica)]
        former = [url for url in shared_settings.read(replica, "relay") if url not in urls]
        id, keys = replica.id, replica.keys
    scheduler.sync()
    report = Deletion(name, [], [], [_former_relay(url, id) for url in former])
    for url in urls:
        if relay_state.is_folder(url):
            _report_folder(replicas, space, url, report)
        elif left := _erase(RelayClient(scheduler.runtime.http.post, url, keys), id):
            report.unconfirmed.append(left)
        else:
            report.erased.append(url)
    if not report.unconfirmed:
        leaving.drop(replicas, space)
        scheduler.sync()
    return report


def _check_may_delete(replicas: Replicas, replica: Replica) -> None:
    if replica.role != "admin" or not replica.active:
        raise NotAllowed(
            f"Only an admin can delete {replica.name!r}.",
            "Ask one, or take it off your own devices with `hmsync space leave NAME`.",
        )
    # Devices that are put out of `personal` are put out of the person's other spaces too.
    joined = replicas.read_each(lambda each: each.name if each.role and not each.personal else "")
    if replica.personal and (other := next(filter(None, joined), None)):
        raise NotAllowed(
            f"Deleting `personal` would also put your devices out of {other!r}.",
            "Leave or delete that space first.",
        )


def _remove_everyone(replica: Replica) -> None:
    """This person goes last, if it takes several records."""
    membership = replica.roster.membership
    people = [id for id, person in membership.people.items() if not person.removed_by]
    people.sort(key=lambda id: id == replica.person)
    for at in range(0, len(people), records.REMOVED_MAX):
        some = tuple(people[at : at + records.REMOVED_MAX])
        keys = [key for key, member in replica.roster.current.items() if member.person in some]
        accepts = entry_graph.heads_of(replica, keys)
        roster_log.append(replica, records.Remove(people=some, accepts=accepts))


def _report_folder(replicas: Replicas, space: int, url: str, report: Deletion) -> None:
    """Until the folder has the removal, the devices that use it go on as before."""
    with replicas.reading(space) as replica:
        link = relay_state.to(replica, url)
        if link and relay_state.lacks_records(replica, link.id):
            problem = f"{url} has not taken the deletion. {link.state.problem or ''}"
            report.unconfirmed.append(Leftover(url, problem.strip()))
        else:
            problem = f"{url} still holds its encrypted files. Delete hmsync's folder there."
            report.out_of_reach.append(Leftover(url, problem))


def _erase(relay: RelayClient, space: bytes) -> Leftover | None:
    try:
        relay.call(messages.ERASE, messages.Erase(space), messages.Erase)
    except (RelayRefused, RelayUnreachable) as failure:
        code = failure.code if isinstance(failure, RelayRefused) else ""
        if code == "outdated":
            problem = f"{relay.url} runs hmsync 0.1.0, which keeps the encrypted entries."
            return Leftover(relay.url, f"{problem} {_ask_operator(space)}")
        if code == "forbidden":
            problem = f"{relay.url} still lists members, so it erased nothing."
            return Leftover(relay.url, f"{problem} {_ask_operator(space)}")
        return Leftover(relay.url, str(failure))
    return None


def _former_relay(url: str, space: bytes) -> Leftover:
    return Leftover(url, f"{url} was once its relay, and keeps what it had. {_ask_operator(space)}")


def _ask_operator(space: bytes) -> str:
    return f"Ask its operator to run `hmsync-relay space delete {space.hex()[:12]}`."
