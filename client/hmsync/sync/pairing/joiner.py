"""The side of a pairing that was told the words."""

import platform
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hmsync.model.pairing import Offer
from hmsync.sync.client import Post, RelayClient
from hmsync.sync.errors import BadInvite
from hmsync.sync.formats.keys import Keys
from hmsync.sync.pairing.handshake import NAME_CHARS_MAX, JoinerSide, Party
from hmsync.sync.pairing.mailbox import MailboxClient
from hmsync.sync.pairing.words import ShortCode
from hmsync.sync.replicas import SEED_BYTES
from hmsync.sync.spaces import invites
from hmsync_protocol import pairing
from hmsync_protocol.wire import Invalid

GRANT_SECONDS_MAX = 60.0

_AGAIN = "Run `hmsync pair` on the other device for a new code."
_PROBLEMS = {
    "wrong": "The words are wrong, and a code allows one attempt.",
    "stopped": "The other side stopped the pairing.",
    "gone": "The other side did not answer.",
}


@contextmanager
def offered(
    post: Post, url: str, code: ShortCode, name: Callable[[], str]
) -> Iterator[tuple[Offer, str]]:
    """What the words lead to, and its invite code. If the block fails, the inviter is told.

    `name` is called only for a new member.
    """
    keys = Keys(secrets.token_bytes(SEED_BYTES))
    mailbox = MailboxClient(RelayClient(post, url, keys))
    try:
        yield _exchange(mailbox, code, keys, name)
    except BaseException:
        mailbox.end("stopped")
        raise


def _exchange(
    mailbox: MailboxClient, code: ShortCode, keys: Keys, name: Callable[[], str]
) -> tuple[Offer, str]:
    found = mailbox.claim(code.number)
    if found.state != "open":
        raise BadInvite(
            f"{mailbox.url} has no code {code.number}: it is mistyped, used or expired.",
            "Check the number and the relay, or run `hmsync pair` again on the other device.",
        )
    try:
        side = JoinerSide(code.words, found.message, keys)
        me = "" if side.offer.own_device else name()
        party = Party(me[:NAME_CHARS_MAX], platform.node()[:NAME_CHARS_MAX])
        mailbox.send(pairing.ANSWER, side.answer(party))
        found = mailbox.wait_for(pairing.GRANT, GRANT_SECONDS_MAX)
        if found.state != "open":
            raise BadInvite(_PROBLEMS[found.state], _AGAIN)
        inviter, text = side.read_grant(found.message)
    except Invalid:
        raise BadInvite("Whoever answered does not have the same words.", _AGAIN) from None
    invite = invites.decode_code(text)
    if (invite.own_device, invite.space) != (side.offer.own_device, side.offer.space):
        raise BadInvite("The other side sent another invite than it offered.", _AGAIN)
    return Offer(invite.own_device, inviter.name, inviter.device), text
