"""Edits: the immutable steps that a memory is made of. Their encoding is a stored format."""

import hashlib
from typing import Annotated, Literal, TypedDict

import msgspec
from msgspec import Meta, Struct

from hmsync.model import checks, limits
from hmsync.model.checks import Fraction, Label, Title
from hmsync.model.errors import HmsyncError, InvalidInput
from hmsync.model.times import MICROS_MAX, MICROS_MIN

MemoryId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Micros = Annotated[int, Meta(ge=MICROS_MIN, le=MICROS_MAX)]
_Delta = Annotated[int, Meta(ge=-(2**40), le=2**40)]

_ID_LABEL = b"hmsync edit 1\0"


class MalformedEdit(HmsyncError):
    """Bytes from another device are not an edit that every device can apply."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"A change is malformed: {reason}.", "Run `hmsync doctor`.")
        self.args = (reason,)


class Fields(TypedDict, total=False):
    """Whole values. A field that a later version adds stays in the edit's bytes, unread."""

    text: str
    title: Title | None
    kind: Label
    layer: Literal[2, 3, 5, 6]
    importance: Fraction
    pinned: bool
    project: Label | None
    session: Label | None
    speaker: Label | None
    source: Label | None
    at: Micros
    valid_until: Micros | None
    parent: MemoryId | None
    meta: str  # a JSON object
    deep_meta: str  # only in an edit's bytes: see `_readable_by_0_1_0`
    user: Label
    namespace: Label
    superseded_by: MemoryId | None
    superseded_at: Micros | None
    superseded_as: Label | None  # such as "duplicate"; None is a correction
    forgotten: bool


class Members(TypedDict, total=False):
    """Values that are added and removed one by one."""

    tags: tuple[Label, ...]
    links: tuple[MemoryId, ...]
    derived_from: tuple[MemoryId, ...]
    distinct_from: tuple[MemoryId, ...]  # look-alikes that someone has told apart


class Edit(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    memory: MemoryId
    time: Micros
    nonce: bytes  # two equal changes at one instant are still two edits
    supersedes: tuple[bytes, ...] = ()  # the edits that last set what this one sets
    fields: Fields = {}
    added: Members = {}
    removed: Members = {}
    counters: dict[Label, _Delta] = {}

    @property
    def creates(self) -> bool:
        return "text" in self.fields and not self.supersedes


_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Edit)


def edit_id(body: bytes) -> bytes:
    """An edit is named by its bytes, so no one can give a known id another meaning."""
    return hashlib.sha256(_ID_LABEL + body).digest()


def encode_edit(edit: Edit) -> bytes:
    body = _encoder.encode(_readable_by_0_1_0(edit))
    if len(body) > limits.EDIT_BYTES_MAX:
        raise InvalidInput(
            f"The change is {len(body):,} bytes, and the limit is {limits.EDIT_BYTES_MAX:,}.",
            "Make it in smaller steps.",
        )
    return body


def decode_edit(body: bytes) -> Edit:
    """Decode bytes that are already in the database."""
    edit = _decoder.decode(body)
    if "deep_meta" in edit.fields:
        edit.fields["meta"] = edit.fields.pop("deep_meta")
    return edit


def decode_foreign_edit(body: bytes) -> Edit:
    """Decode bytes from elsewhere, holding them to the rules that local writes obey."""
    if len(body) > limits.EDIT_BYTES_MAX:
        raise MalformedEdit("it is too large")
    try:
        edit = decode_edit(body)
        if "text" in edit.fields:
            checks.check_text(edit.fields["text"])
        if "meta" in edit.fields:
            checks.meta_to_json(msgspec.json.decode(edit.fields["meta"], type=dict))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, InvalidInput) as error:
        # The decoder's own message may quote memory text, which must stay out of logs.
        raise MalformedEdit("a field has the wrong type or size") from error
    return edit


def _readable_by_0_1_0(edit: Edit) -> Edit:
    """0.1.0 refuses a whole edit whose `meta` is as deep as the limit, but skips unknown fields."""
    meta, limit = edit.fields.get("meta", ""), limits.META_DEPTH_MAX
    may_be_deep = meta.count("{") + meta.count("[") >= limit
    if not may_be_deep or checks.depth_of(msgspec.json.decode(meta)) < limit:
        return edit
    return msgspec.structs.replace(edit, fields={**edit.fields, "meta": "{}", "deep_meta": meta})
