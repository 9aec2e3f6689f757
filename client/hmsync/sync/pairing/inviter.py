"""The side of a pairing that is in the space already."""

import platform
from collections.abc import Callable

from hmsync.model.pairing import Paired, PairingCode
from hmsync.model.sync_reports import Role
from hmsync.sync.client import RelayClient
from hmsync.sync.errors import BadInvite, NotConnected, RelayRefused, RelayUnreachable
from hmsync.sync.pairing import words
from hmsync.sync.pairing.handshake import NAME_CHARS_MAX, InviterSide, Party, Request
from hmsync.sync.pairing.mailbox import MailboxClient
from hmsync.sync.replicas import Replicas
from hmsync.sync.scheduling.scheduler import Scheduler
from hmsync.sync.spaces import directory, invites, open_invites
from hmsync.sync.tables import relay_state
from hmsync_protocol import pairing
from hmsync_protocol.wire import Invalid

_AGAIN = "Run `hmsync pair` again for a new code."


class Inviter:
    """With no `role`, it adds a device of this person's own."""

    def __init__(
        self, replicas: Replicas, scheduler: Scheduler, space: int, role: Role | None
    ) -> None:
        self._replicas, self._scheduler, self._space, self._role = replicas, scheduler, space, role
        self._words = words.choose_words()
        with replicas.reading(space) as replica:
            invites.check_may_invite(replica, role)
            self._id, self._name, self._keys = replica.id, replica.name, replica.keys
            name = directory.person_names(replica).get(replica.person.hex(), "")
        self._party = Party(name[:NAME_CHARS_MAX], platform.node()[:NAME_CHARS_MAX])
        self._side = InviterSide(self._words, role is None, self._id)

    def pair(self, show: Callable[[PairingCode], None]) -> Paired:
        """Returns once the roster shows the join. However it ends, the code is then useless."""
        mailbox = self._open_mailbox()
        try:
            code = words.ShortCode(mailbox.number, self._words)
            show(PairingCode(str(code), mailbox.url, self._name, self._role))
            return self._admit(mailbox, self._await_request(mailbox))
        finally:
            mailbox.end("stopped")

    def _open_mailbox(self) -> MailboxClient:
        """On the first relay that has one, trying those that are in sync first."""
        relays = [relay for relay in self._scheduler.sync().relays if relay.space == self._name]
        failures: list[RelayRefused | RelayUnreachable] = []
        for relay in sorted(relays, key=lambda relay: relay.state != "in sync"):
            if not relay_state.is_folder(relay.url):
                post = self._scheduler.runtime.http.post
                mailbox = MailboxClient(RelayClient(post, relay.url, self._keys))
                try:
                    mailbox.open(self._id, self._side.offer)
                    return mailbox
                except (RelayRefused, RelayUnreachable) as failure:
                    failures.append(failure)
        if failures:
            raise failures[0]
        problem = f"A short code needs a relay, and {self._name!r} syncs only through a folder."
        raise NotConnected(problem, "Use a long code from `hmsync invite`.")

    def _await_request(self, mailbox: MailboxClient) -> Request:
        found = mailbox.wait_for(pairing.ANSWER, pairing.LIFE_SECONDS + pairing.CLAIMED_SECONDS)
        if found.state == "gone":
            raise BadInvite("The code has expired, and nobody joined.", _AGAIN)
        if found.state != "open":
            raise BadInvite("The other side stopped, and nobody joined.", _AGAIN)
        try:
            return self._side.read_answer(found.message)
        except Invalid:
            mailbox.end("wrong")
            raise BadInvite("Someone gave the wrong words, and nobody joined.", _AGAIN) from None

    def _admit(self, mailbox: MailboxClient, request: Request) -> Paired:
        name = _printable(request.party.name) or None
        code = invites.create(self._replicas, self._space, self._role, name, pairing.LIFE_SECONDS)
        key = invites.decode_code(code.code).keys().public
        try:
            self._scheduler.sync()
            with self._replicas.reading(self._space) as replica:
                if not invites.reached_a_relay(replica, code.code):
                    raise RelayUnreachable("No relay took the invite.", "Run `hmsync doctor`.")
            mailbox.send(pairing.GRANT, self._side.grant(request, self._party, code.code))
            for found in mailbox.watch(pairing.LIFE_SECONDS):
                self._scheduler.sync()
                if paired := self._joined(key, request.party):
                    return paired
                if found.state != "open":
                    break
        except Invalid:
            raise BadInvite("The other side's key is unusable.", _AGAIN) from None
        finally:
            self._withdraw_if_open(key)
        if paired := self._joined(key, request.party):
            return paired
        raise BadInvite("The other side stopped, and nobody joined.", _AGAIN)

    def _joined(self, key: bytes, party: Party) -> Paired | None:
        with self._replicas.reading(self._space) as replica:
            device = replica.roster.membership.invitations[key].used_by
            if device is None or (role := replica.roster.role(device)) is None:
                return None
        name = party.name if self._role else self._party.name
        return Paired(self._name, _printable(name), role, device.hex(), _printable(party.device))

    def _withdraw_if_open(self, key: bytes) -> None:
        """It syncs first, since a withdrawal would undo a join that is on its way here."""
        if not self._where_open(key):
            return
        self._scheduler.sync()
        for space in self._where_open(key):
            with self._replicas.changing(space) as replica:
                open_invites.withdraw(replica, key)
        self._scheduler.sync()

    def _where_open(self, key: bytes) -> list[int]:
        """Nowhere, once it has been used: a new device may still be entering the other spaces."""
        found = []
        for space in self._replicas.connected().values():
            with self._replicas.reading(space) as replica:
                invitation = replica.roster.membership.invitations.get(key)
                if invitation and invitation.open and replica.active:
                    found.append(space)
        return found if self._space in found else []


def _printable(name: str) -> str:
    return "".join(filter(str.isprintable, name)).strip()
