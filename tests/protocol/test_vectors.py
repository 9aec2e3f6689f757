"""The frozen bytes. A failure here means that released devices and relays would not understand."""

import json
from hashlib import sha256
from pathlib import Path
from typing import get_args

import pytest
from msgspec.structs import replace

from hmsync_protocol import records, wire
from hmsync_protocol.entries import check_entry
from hmsync_protocol.login import check_login, normal_address
from hmsync_protocol.records import check_record
from hmsync_protocol.wire import Invalid, NewerFormat
from tests.protocol.samples import CURSOR, ENTRY, LAPTOP, LOGIN, MESSAGES, OTHER_ID, RECORDS, SPACE
from tests.support.damage import flips

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_bytes())


def in_hex(signed):
    item = signed.item
    return {"id": signed.id.hex(), "body": item.body.hex(), "signature": item.signature.hex()}


def damaged(item):
    yield from (replace(item, body=body) for body in (*flips(item.body), item.body + b"\0"))
    yield from (replace(item, signature=s) for s in (*flips(item.signature), item.signature[:-1]))
    yield replace(item, chunks=(*item.chunks, b"extra"))
    for index, chunk in enumerate(item.chunks):
        for flipped in flips(chunk):
            yield replace(item, chunks=(*item.chunks[:index], flipped, *item.chunks[index + 1 :]))


def resigned(label, item, **fields):
    body = wire.encode(wire.decode(item.body, dict) | fields)
    return replace(item, body=body, signature=wire.sign(LAPTOP.private, label, body))


def test_signed_bytes_have_not_changed():
    assert {type(record.action) for record in RECORDS.values()} == {*get_args(records.Action)}
    assert {name: in_hex(record) for name, record in RECORDS.items()} == VECTORS["records"]
    assert in_hex(ENTRY) == VECTORS["entry"]
    assert check_entry(ENTRY.item, SPACE) == ENTRY
    assert [check_record(record.item, SPACE) for record in RECORDS.values()] == [*RECORDS.values()]


def test_messages_have_not_changed():
    for message in MESSAGES:
        frozen = bytes.fromhex(VECTORS["messages"][type(message).__name__])
        assert (wire.encode(message), wire.decode(frozen, type(message))) == (frozen, message)


def test_ids_and_signatures_follow_from_the_primitives_alone():
    def digest(label, data):
        return sha256(b"hmsync/1/%b\0%b" % (label, data)).digest()

    verify = LAPTOP.private.public_key().verify
    for label, signed in ((b"record", RECORDS["found"]), (b"entry", ENTRY)):
        assert signed.id == digest(label, signed.item.body)
        verify(signed.item.signature, b"hmsync/1/%b\0%b" % (label, signed.item.body))
    address = digest(b"address", LOGIN.address.encode())
    verify(LOGIN.signature, b"hmsync/1/login\0" + address + LOGIN.challenge)
    assert ENTRY.header.chunks[0] == digest(b"chunk", ENTRY.item.chunks[0])
    assert CURSOR.hash == digest(b"cursor", digest(b"cursor", SPACE) + OTHER_ID)


def test_each_flipped_byte_is_rejected():
    signed = [(check_entry, ENTRY), *((check_record, record) for record in RECORDS.values())]
    for check, original in signed:
        for item in damaged(original.item):
            with pytest.raises(Invalid):
                check(item, SPACE)
    for data in flips(wire.encode(LOGIN)):
        with pytest.raises(Invalid):
            check_login(wire.decode(data, type(LOGIN)))


def test_a_signature_is_good_for_one_purpose_and_one_space():
    for check, item, space in (
        (check_entry, resigned("record", ENTRY.item), SPACE),
        (check_record, resigned("entry", RECORDS["enrol"].item), SPACE),
        (check_entry, ENTRY.item, OTHER_ID),
        (check_record, RECORDS["enrol"].item, OTHER_ID),
        (check_record, RECORDS["found"].item, OTHER_ID),
    ):
        with pytest.raises(Invalid):
            check(item, space)


def test_unknown_fields_and_record_types_are_kept_but_a_newer_version_is_not_guessed_at():
    extended = resigned("entry", ENTRY.item, later=[1, {"a": 2}])
    assert check_entry(extended, SPACE).item == extended
    checkpoint = resigned("record", RECORDS["enrol"].item, action={"type": "checkpoint"})
    assert check_record(checkpoint, SPACE).action is None
    with pytest.raises(NewerFormat):
        check_entry(resigned("entry", ENTRY.item, version=2, space="anything"), SPACE)


@pytest.mark.parametrize(
    "fields",
    [
        {"parents": [OTHER_ID] * 65},
        {"roster": []},
        {"erases": [{"entry": OTHER_ID, "chunks": [512]}]},
        {"erases": [{"entry": OTHER_ID, "chunks": [-1]}]},
        {"padding": bytes(768 * 1024)},
    ],
    ids=["parents", "no roster", "index", "negative index", "size"],
)
def test_a_valid_signature_lifts_no_limit(fields):
    with pytest.raises(Invalid):
        check_entry(resigned("entry", ENTRY.item, **fields), SPACE)


def test_an_address_has_one_spelling():
    assert normal_address(" HTTPS://Relay.Example.com:443/hmsync/ ") == LOGIN.address
    assert normal_address("http://[::1]:80") == "http://[::1]"
    assert normal_address("https://bücher.example:8443") == "https://xn--bcher-kva.example:8443"


def test_a_key_that_anyone_can_sign_for_is_refused():
    neutral = b"\1" + bytes(31)
    with pytest.raises(Invalid):
        wire.verify(neutral, "entry", b"anything", neutral + bytes(32))


@pytest.mark.parametrize("length", [0, 63, 65])
def test_a_signature_of_the_wrong_length_is_refused(length):
    with pytest.raises(Invalid):
        wire.verify(LAPTOP.public, "entry", b"anything", bytes(length))
