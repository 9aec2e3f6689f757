"""One of each thing that the protocol encodes, made from fixed keys.

`vectors.json` holds their bytes. A key's Ed25519 seed is SHA-256("hmsync/1/test key\\0" + name).
"""

from hmsync_protocol import entries, messages, records
from hmsync_protocol.login import sign_login
from hmsync_protocol.wire import Item
from tests.support.protocol import Key

LAPTOP, PHONE, WORDS, INVITE = map(Key, ("laptop", "phone", "words", "invite"))
KEY_ID, SALT, OTHER_ID = (bytes([n]) * 32 for n in (1, 2, 3))

FOUND = records.sign_record(
    LAPTOP.private,
    b"",
    (),
    records.Found(LAPTOP.person, LAPTOP.identity, WORDS.identity, True),
)
SPACE = FOUND.id

_WRAPS = (records.Wrap(PHONE.public, (KEY_ID,), b"box"),)
_ACTIONS = [
    records.Enrol(PHONE.identity),
    records.Invite(INVITE.public, PHONE.person, "writer", 1_800_000_000),
    records.Join(PHONE.identity, WORDS.identity),
    records.Remove((PHONE.public,), (PHONE.person,), (OTHER_ID,)),
    records.SetRole(PHONE.person, "reader", (OTHER_ID,)),
    records.HandOver(PHONE.person),
    records.SetRecovery(WORDS.identity),
    records.NewKey(KEY_ID, _WRAPS),
    records.ShareKeys(_WRAPS),
]
RECORDS = {"found": FOUND} | {
    action.__struct_config__.tag: records.sign_record(LAPTOP.private, SPACE, (SPACE,), action)
    for action in _ACTIONS
}

_CHUNKS = (b"first chunk", b"second chunk")
ENTRY = entries.sign_entry(
    LAPTOP.private,
    entries.Header(
        version=1,
        space=SPACE,
        author=LAPTOP.public,
        parents=(OTHER_ID,),
        roster=(SPACE,),
        key=KEY_ID,
        cipher="test",
        salt=SALT,
        chunks=tuple(map(entries.chunk_hash, _CHUNKS)),
        erases=(entries.Erasure(OTHER_ID, (0, 511)),),
        needs=("feature",),
    ),
    _CHUNKS,
)
LOGIN = sign_login(LAPTOP.private, "https://relay.example.com/hmsync", b"challenge")
CURSOR = messages.Cursor().after(SPACE).after(OTHER_ID)

_ITEM = Item(b"body", b"signature", (b"chunk", b""))
_REFUSAL = messages.Refusal("rate", "Slow down.", 2)
_PAGE = messages.Page((messages.Logged(OTHER_ID, _ITEM), messages.Logged(SPACE)), 7, True)
_BLOB = messages.InviteBlob(INVITE.public, b"box")
_REJECTED = messages.Rejected(OTHER_ID, _REFUSAL)
MESSAGES = [
    _REFUSAL,
    messages.Challenge(b"challenge"),
    LOGIN,
    messages.Session("c2Vzc2lvbg=="),
    messages.SyncRequest(
        (
            messages.SpaceRequest(
                SPACE, messages.Cursor(), CURSOR, (_ITEM,), (_ITEM,), (_BLOB,), "token"
            ),
        )
    ),
    messages.SyncReply(
        (messages.SpaceReply(SPACE, _REFUSAL, (_REJECTED,), _PAGE, _PAGE, b"box"),),
        1_800_000_000,
        "notice",
    ),
    messages.SpaceList((SPACE,)),
    messages.Watch((SPACE,)),
    messages.Changed(SPACE, 3, 500),
]
