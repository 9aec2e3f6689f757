import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycrdt import Doc, Map

from hmsync import InvalidInput
from hmsync.model.edits import Edit, MalformedEdit, edit_id, encode_edit
from hmsync.storage.changesets import pack, unpack
from tests.storage.replicas import Replica, exchange

EDIT = Edit(memory="ab" * 16, time=5, nonce=b"n", fields={"text": "héllo"})
BODY = encode_edit(EDIT)


def test_change_sets_add_up_to_one_pycrdt_document():
    other = encode_edit(msgspec.structs.replace(EDIT, time=6))
    document = Doc()
    for body in (other, BODY):
        document.apply_update(pack(body))
    assert document.get("edits", type=Map).to_py() == {edit_id(b).hex(): b for b in (BODY, other)}


def test_no_damaged_change_set_yields_another_edit():
    change_set = pack(BODY)
    assert unpack(change_set) == (EDIT, BODY)
    accepted = []
    for position in range(len(change_set)):
        for bit in range(8):
            damaged = bytearray(change_set)
            damaged[position] ^= 1 << bit
            try:
                accepted.append(unpack(bytes(damaged)))
            except MalformedEdit:
                continue
        with pytest.raises(MalformedEdit):
            unpack(change_set[:position])
    # Only the client id can change unnoticed, and it means nothing.
    assert all(outcome == (EDIT, BODY) for outcome in accepted)


@given(st.binary(max_size=200))
def test_arbitrary_bytes_are_malformed(junk):
    for change_set in (junk, pack(junk)):
        with pytest.raises(MalformedEdit):
            unpack(change_set)


@pytest.mark.parametrize(
    "fields",
    [
        {"text": ""},
        {"text": 5},
        {"importance": float("nan")},
        {"at": 2**62},
        {"meta": "[]"},
        {"meta": '{"a":' * 5000},
        {"parent": "nobody"},
        {"layer": 4},
    ],
)
def test_an_edit_that_no_device_could_have_written_is_malformed(fields):
    with pytest.raises(MalformedEdit):
        unpack(pack(msgspec.msgpack.encode(msgspec.structs.replace(EDIT, fields=fields))))


def test_a_field_from_a_later_version_is_kept():
    newer = msgspec.msgpack.decode(BODY) | {"mood": 1, "fields": {"text": "hi", "colour": "red"}}
    change_set = pack(msgspec.msgpack.encode(newer))
    replica = Replica(0)
    replica.receive([change_set])
    replica.edit(EDIT.memory, text="edited")
    assert change_set in replica.change_sets()


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def test_meta_may_be_as_deep_as_the_limit_and_older_devices_still_get_the_memory():
    a, b = Replica("a"), Replica("b")
    with pytest.raises(InvalidInput, match="64 levels"):
        a.add("too deep", meta=nested(65))
    ids = {depth: a.add("text", meta=nested(depth)) for depth in (63, 64)}
    exchange(a, b)
    assert [b.get(id).meta for id in ids.values()] == [nested(63), nested(64)]
    # 0.1.0 reads only `meta`, and refuses an edit in which that is 64 deep.
    sent = [msgspec.msgpack.decode(unpack(each)[1]) for each in a.change_sets()]
    assert [msgspec.json.decode(edit["fields"]["meta"]) for edit in sent] == [nested(63), {}]
