"""The people and devices of a space, as users name them."""

import getpass
import platform
import shlex
from collections import Counter
from collections.abc import Mapping

from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.sync_reports import Device, Member
from hmsync.storage import local_values
from hmsync.sync.log import outbox
from hmsync.sync.replica import Replica
from hmsync.sync.tables import shared_settings

_PREFIX_CHARS_MIN = 4


def own_name_key(space: int) -> str:
    """Where the name that was given on joining waits, until the space's settings are read."""
    return f"sync.name {space}"


def introduce(replica: Replica, name: str | None = None) -> None:
    """Names this device and its person, unless they have names."""
    device, person = replica.keys.public.hex(), replica.person.hex()
    changes: list[shared_settings.Change] = []
    if device not in shared_settings.read(replica, "device"):
        changes.append(("device", device, platform.node().encode(errors="replace")))
    name = name or local_values.get(replica.sql, own_name_key(replica.space), str)
    local_values.delete(replica.sql, own_name_key(replica.space))
    if name or person not in shared_settings.read(replica, "person"):
        changes.append(("person", person, (name or _usual_name(replica)).encode(errors="replace")))
    outbox.share(replica, *changes)


def _usual_name(replica: Replica) -> str:
    personal = replica.load_personal()
    name = personal and shared_settings.texts(personal, "person").get(personal.person.hex())
    try:
        return name or getpass.getuser()
    except (OSError, KeyError):  # a container may run as a user who has no name
        return ""


def show_names(replica: Replica) -> None:
    """Gives the store the space's names. Two people of one name are told apart by their ids."""
    spaces, names = replica.core.spaces, shared_settings.texts(replica, "person")
    people = [id.hex() for id in replica.roster.membership.people]
    uses = Counter(map(names.get, people))  # an unused invite also has a name
    for person in people:
        name = names.get(person)
        shown = name if name and uses[name] == 1 else f"{name or 'member'} ({person[:8]})"
        spaces.name_author(replica.space, person, shown)
    given = shared_settings.texts(replica, "space").get("name")
    if given and replica.name == replica.id.hex():
        spaces.rename(replica.space, spaces.free_name(given))


def person_names(replica: Replica) -> dict[str, str]:
    query = "SELECT id, name FROM authors WHERE space = ?"
    return dict(replica.sql.execute(query, (replica.space,)))


def devices(replica: Replica) -> list[Device]:
    names, people = shared_settings.texts(replica, "device"), person_names(replica)
    return [
        Device(
            id=key.hex(),
            name=names.get(key.hex(), ""),
            member=people.get(member.person.hex(), member.person.hex()),
            this=key == replica.keys.public,
        )
        for key, member in replica.roster.current.items()
        if member.kind == "device"
    ]


def members(replica: Replica) -> list[Member]:
    names, current = person_names(replica), replica.roster.current.values()
    people = (p for p in replica.roster.membership.people.values() if not p.removed_by)
    return [
        Member(
            id=person.id.hex(),
            name=names.get(person.id.hex(), person.id.hex()),
            role=person.role,
            devices=sum(m.kind == "device" and m.person == person.id for m in current),
            you=person.id == replica.person,
        )
        for person in sorted(people, key=lambda person: person.rank)
    ]


def find_device(replica: Replica, given: str) -> bytes:
    """Removed ones are found too, so that a removal can be countersigned."""
    names, known = shared_settings.texts(replica, "device"), replica.roster.membership.members
    choices = {
        key.hex(): "" if member.removed_by else names.get(key.hex(), "")
        for key, member in known.items()
        if member.kind == "device"
    }
    return bytes.fromhex(pick(choices, given, "device", _listing(replica, "device")))


def find_member(replica: Replica, given: str) -> bytes:
    """By id, or by the name that is shown; or by plain name, if one current member has it."""
    names, people = person_names(replica), replica.roster.membership.people
    plain = shared_settings.texts(replica, "person")
    current = [id for id, p in people.items() if not p.removed_by and plain.get(id.hex()) == given]
    choices = {id.hex(): given if id in current else names.get(id.hex(), "") for id in people}
    return bytes.fromhex(pick(choices, given, "member", _listing(replica, "member")))


def _listing(replica: Replica, thing: str) -> str:
    space = "" if replica.personal else f" --space {shlex.quote(replica.name)}"
    return f"hmsync {thing} list{space}"


def pick(names_by_id: Mapping[str, str], given: str, thing: str, listing: str) -> str:
    """The one id that `given` begins, or whose name it is."""
    if not isinstance(given, str) or not given.strip():
        raise InvalidInput(f"No {thing} was named.", f"Give an id from `{listing}`.")
    prefix = given.lower() if len(given) >= _PREFIX_CHARS_MIN else None
    found = [
        id
        for id, name in names_by_id.items()
        if name == given or (prefix and id.startswith(prefix))
    ]
    if len(found) > 1:
        raise InvalidInput(f"{given!r} fits several {thing}s.", f"Give its id, from `{listing}`.")
    if not found:
        raise NotFound(f"There is no {thing} {given!r}.", f"See `{listing}`.")
    return found[0]
