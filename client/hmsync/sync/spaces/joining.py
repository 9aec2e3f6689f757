"""Entering a space that exists: with an invite code, or with the recovery key."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from hmsync.model.errors import HmsyncError, InvalidInput
from hmsync.storage import local_values
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import recovery
from hmsync.sync.client import Post, RelayClient
from hmsync.sync.errors import BadInvite, RelayRefused, RelayUnreachable, WrongRecoveryKey
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import roster_log
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import SEED_BYTES, SEED_NAME, Replicas
from hmsync.sync.spaces import device_file, directory, invites, outside_purges, propagation
from hmsync.sync.spaces.invites import Admission, Code
from hmsync.sync.tables import relay_state
from hmsync_protocol import records
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid

_ASK_AGAIN = "Ask for a new one: run `hmsync invite` on a device that is in the space."
_SPENT = "The invite code has been used, or has expired or been withdrawn."

Claimed = tuple[Roster, invites.Welcome]
# Gives attempts in the order in which to take their results. `iter` makes one after another.
Race = Callable[[Sequence[Callable[[], Any]]], Iterable[Callable[[], Any]]]


def join(
    replicas: Replicas,
    post: Post,
    code: Code,
    name: str | None,
    race: Race = iter,
    claim: Callable[[], Claimed] | None = None,
) -> int:
    """Returns the local space. Nothing is stored or uploaded unless the code holds.

    `claim` fetches the roster and the welcome from elsewhere than the code's relays.
    """
    keys = code.keys()
    if (space := replicas.connected().get(code.space)) is not None:
        with replicas.reading(space) as replica:
            invitation = replica.roster.membership.invitations.get(keys.public)
            if invitation and invitation.used_by == replica.keys.public and replica.role:
                return space  # an earlier attempt was cut short
    roster, welcome = claim() if claim else _claim(post, code, race)
    invitation = roster.membership.invitations.get(keys.public)
    as_newcomer = bool(invitation and invitation.for_newcomer)
    if code.own_device == as_newcomer or (_is_personal(roster) and not code.own_device):
        raise BadInvite("The code is not of the kind that it says, so it was not used.", _ASK_AGAIN)
    space = _enter(replicas, roster, welcome.spaces[0], keys, name)
    if code.own_device and not replicas.personal_connected:
        with replicas.changing(space) as replica:
            propagation.adopt_recovery_key(replica)
    for admission in welcome.spaces[1:] if code.own_device else ():
        _enter_if_reachable(replicas, post, admission, keys, race)
    return space


def recover(replicas: Replicas, post: Post, url: str, words: Keys) -> int:
    """Enters the spaces on this relay that the recovery key itself agreed to belong to."""
    genuine = _rosters_of(RelayClient(post, url, words))
    if not genuine:
        raise WrongRecoveryKey(
            f"{url} holds no space for this recovery key.",
            "Check the address, and that these are your latest words.",
        )
    return enter_recovered(replicas, genuine, url, words)


def enter_recovered(replicas: Replicas, genuine: list[Roster], url: str, words: Keys) -> int:
    spaces = []
    for roster in sorted(genuine, key=lambda roster: not _is_personal(roster)):
        space = next(iter(roster.records))
        if not _is_member(replicas, space):
            _enter(replicas, roster, Admission(space, space.hex(), (url,), ()), words, None)
        spaces.append(replicas.connected()[space])
    if not replicas.personal_connected:
        recovery.keep(replicas.core, recovery.RecoveryKey(words.identity, None, seen=True))
    return spaces[0]


def recover_other_spaces(replicas: Replicas, post: Post, words: Keys) -> None:
    """Call it once `personal` has been read, since that names the person's other spaces."""
    if not replicas.personal_connected:
        return
    with replicas.reading(PERSONAL_ID) as personal:
        pointers = propagation.pointers(personal).values()
    for pointer in pointers:
        admission = Admission(pointer.space, pointer.name, pointer.relays, ())
        _enter_if_reachable(replicas, post, admission, words)


def _rosters_of(client: RelayClient) -> list[Roster]:
    """The key's spaces. One that fails is skipped if `personal` is found, which leads to it."""
    genuine, failures = [], []
    for space in client.spaces():
        try:
            roster, _ = client.fetch_roster(space)
        except (RelayRefused, RelayUnreachable) as failure:
            failures.append(failure)
            continue
        if recovery.consented(client.keys.public, roster):
            genuine.append(roster)
    if failures and not any(map(_is_personal, genuine)):
        raise failures[0]
    return genuine


def _claim(post: Post, code: Code, race: Race) -> Claimed:
    """From the first relay that has the invite. A spent code is the failure to report."""
    if not code.addresses:
        raise BadInvite(
            "The device that made this code syncs through a folder.",
            "Give that folder's path on this device: `hmsync connect --folder PATH --code CODE`.",
        )
    failures: list[HmsyncError] = []
    for answer in race([partial(_claim_at, post, url, code) for url in code.addresses]):
        try:
            roster, welcome = answer()
            return roster, welcome
        except (BadInvite, RelayRefused, RelayUnreachable) as failure:
            failures.append(failure)
    raise min(failures, key=lambda failure: (failure.problem != _SPENT, failure.problem))


def _claim_at(post: Post, url: str, code: Code) -> Claimed:
    try:
        roster, box = RelayClient(post, url, code.keys()).fetch_roster(code.space)
        welcome = invites.open_welcome(code, box)
        if code.head in roster.records and welcome.spaces[0].space == code.space:
            return roster, welcome
        raise Invalid("the roster is older than the invite")
    except Invalid:
        raise BadInvite(f"{url} does not hold this invite.", _ASK_AGAIN) from None
    except RelayRefused as refused:
        if refused.code == "removed":
            raise BadInvite(_SPENT, _ASK_AGAIN) from None
        if refused.code in ("not_member", "unknown_space"):
            raise BadInvite(f"{url} does not know this invite.", _ASK_AGAIN) from None
        raise


def _enter_if_reachable(
    replicas: Replicas, post: Post, admission: Admission, signer: Keys, race: Race = iter
) -> None:
    """A space that cannot be entered now is entered when another of the person's devices syncs."""
    if _is_member(replicas, admission.space):
        return
    clients = [RelayClient(post, url, signer) for url in admission.relays]
    for answer in race([partial(client.fetch_roster, admission.space) for client in clients]):
        try:
            roster, _ = answer()
        except (RelayRefused, RelayUnreachable):
            continue
        if roster.access(signer.public, 0) in ("member", "invited") and not _is_personal(roster):
            _enter(replicas, roster, admission, signer, None)
            return


def _enter(
    replicas: Replicas, roster: Roster, admission: Admission, signer: Keys, name: str | None
) -> int:
    core = replicas.core
    with core.db.write():
        space = _place_for(replicas, roster, admission)
        with replicas.changing(space) as replica:
            for url in admission.relays:
                relay_state.add(replica, url)
            roster_log.add(replica, roster.records.values())
            if not replica.role:
                _enrol(replicas, replica, signer)
            wrapped = roster_log.keys_wrapped_to(signer, replica.id, roster.records.values())
            roster_log.add_keys(replica, [*admission.keys, *wrapped])
            if name:
                local_values.put(replica.sql, directory.own_name_key(space), name)
            device_file.save_after_commit(core)
    return space


def _place_for(replicas: Replicas, roster: Roster, admission: Admission) -> int:
    if _is_member(replicas, admission.space, roster.records.values()):
        raise InvalidInput(
            "This device is already in that space.", "Use the code on the device that is to join."
        )
    if _is_personal(roster) and admission.space not in replicas.connected():
        if replicas.personal_connected:
            raise InvalidInput(
                "This device already syncs another personal space, and its keys were kept.",
                "Run `hmsync space leave personal`, which keeps your memories, then join again.",
            )
        outside_purges.on_entering(replicas.core, admission.space)
        replicas.attach(PERSONAL_ID, admission.space, replicas.own_keys())
    return replicas.open_space(admission.space, admission.name, replicas.own_keys())


def _enrol(replicas: Replicas, replica: Replica, signer: Keys) -> None:
    membership = replica.roster.membership
    invitation = membership.invitations.get(signer.public)
    if replica.roster.access(signer.public, 0) not in ("member", "invited"):
        raise BadInvite("The invite code has been used or withdrawn.", _ASK_AGAIN)
    if replica.keys.public in replica.roster.named_keys:
        propagation.take_keys(replicas, replica, _keys_for_return(replicas, replica))
    identity = replica.keys.identity
    words = recovery.current(replicas.core) if invitation and invitation.for_newcomer else None
    if words and words.identity.signing not in replica.roster.named_keys:
        roster_log.append(replica, records.Join(identity, words.identity), signer)
        roster_log.consent(replica, words.keys)
    else:
        action = records.Join if invitation else records.Enrol
        roster_log.append(replica, action(identity), signer)


def _keys_for_return(replicas: Replicas, replica: Replica) -> Keys:
    """Keys for a device that was removed. They are random, as its seed may have been stolen."""
    if not replica.personal and replicas.own_keys().public not in replica.roster.named_keys:
        return replicas.own_keys()
    seed = replicas.core.random_bytes(SEED_BYTES)
    if replica.personal:
        local_values.put(replica.sql, SEED_NAME, seed)
    return replicas.keys_from(seed)


def _is_member(replicas: Replicas, id: bytes, more: Iterable[records.Record] = ()) -> bool:
    space = replicas.connected().get(id)
    if space is None:
        return False
    with replicas.reading(space) as replica:
        return bool(replica.role) and replica.keys.public in replica.roster.extended(more).current


def _is_personal(roster: Roster) -> bool:
    first = next(iter(roster.records.values())).action
    return isinstance(first, records.Found) and first.personal
