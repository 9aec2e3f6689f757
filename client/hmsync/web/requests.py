"""What requests may hold. These definitions both validate them and describe them in OpenAPI."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from hmsync.api.services.reports import SleepMode
from hmsync.model import drafts, sessions
from hmsync.model.checks import Fraction, Label, Tags
from hmsync.model.memory import PERSONAL

BODY_BYTES_MAX = 64 * 1024 * 1024
BATCH_MEMORIES_MAX = 10_000
PAGE_ROWS_MAX = 1_000

Limit = Annotated[int, Meta(ge=1, le=PAGE_ROWS_MAX)]
Budget = Annotated[int, Meta(ge=0, le=1_000_000, description="In tokens.")]
LayerNumber = Annotated[int, Meta(ge=0, le=6)]
Offset = Annotated[int, Meta(ge=0, le=2**53)]
Time = Annotated[
    str,
    Meta(
        description="An ISO time, `today`, `yesterday`, `3d` ago or `+3d` ahead (also min, h, w)."
        " Without a zone, it is in the server's.",
        extra_json_schema={"format": "date-time-or-words"},
    ),
]
Version = Annotated[
    Label, Meta(description="The `version` that you read. If it is out of date, the answer is 409.")
]
Rerank = Annotated[bool, Meta(description="Have a second model order the best hits. Slower.")]


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    """A misspelt field is refused: ignoring it could widen what a call reaches."""


class Nothing(Request):
    pass


class Draft(drafts.Draft):
    """A memory to add."""

    at: Time | None = None  # type: ignore[assignment]
    valid_until: Time | None = None  # type: ignore[assignment]
    space: Label | None = None  # type: ignore[assignment]  # `personal`, or an access key's


class Changes(drafts.Changes):
    """The fields to change. Null clears one."""

    at: Time | UnsetType = UNSET  # type: ignore[assignment]
    valid_until: Time | UnsetType | None = UNSET  # type: ignore[assignment]
    version: Version | UnsetType | None = UNSET


class Audience(Request):
    """Whose memory a request reaches. Without `user`, the owner's."""

    user: Annotated[Label, Meta(description="Confine the call to this end user.")] | None = None
    namespace: Annotated[Label, Meta(description="The application of `user`.")] | None = None


class Filters(Request, kw_only=True):
    """Every condition that is given must hold."""

    space: Label | None = None
    project: Label | None = None
    session: Label | None = None
    branch: Label | None = None
    author: Label | None = None
    speaker: Label | None = None
    source: Label | None = None
    kind: Label | Tags | None = None
    tags: Tags = ()
    layer: LayerNumber | tuple[LayerNumber, ...] | None = None
    entity: Label | None = None
    epoch: Label | None = None
    containing: Label | None = None
    duplicate_of: Label | None = None
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = None
    status: Literal["active", "superseded", "forgotten", "any"] | None = None
    parent: Label | None = None
    pinned: bool | None = None
    conflict: bool | None = None
    importance_min: Fraction | None = None


class Listing(Filters, kw_only=True):
    limit: Limit = 100
    offset: Offset = 0


class Search(Filters, kw_only=True):
    query: str
    limit: Limit = 10
    reinforce: bool = True
    rerank: Rerank = False


class Batch(Request):
    memories: Annotated[list[Draft], Meta(max_length=BATCH_MEMORIES_MAX)]


class Forgetting(Request):
    purge: bool = False
    version: Version | None = None


class Seen(Request):
    version: Version | None = None


class Depth(Request):
    depth: Annotated[int, Meta(ge=0, le=100)] = 1


class Few(Request):
    limit: Limit = 10


class Span(Request):
    days: Annotated[int, Meta(ge=1, le=3_650)] = 90


class Prompt(Request, kw_only=True):
    prompt: str
    project: Label | None = None
    branch: Label | None = None
    budget: Budget | None = None
    rerank: Rerank = False


class Briefing(Request):
    project: Label | None = None
    branch: Label | None = None
    budget: Budget = 3_000


class Sessions(Request):
    project: Label | None = None
    branch: Label | None = None
    since: Time | None = None
    until: Time | None = None
    limit: Limit = 20
    offset: Offset = 0


class File(Request):
    file: Annotated[Label, Meta(description="A path within the repository, or the end of one.")]
    project: Label | None = None
    limit: Limit = 50


class InSession(Request):
    session: Annotated[Label, Meta(description="By default, the latest.")] | None = None


class Mark(Request):
    verdict: Annotated[sessions.Verdict | None, Meta(description="Null takes a mark back.")]


class Proposals(Request):
    space: Label | None = None
    status: Literal["pending", "accepted", "rejected", "withdrawn", "any"] = "pending"


class Acceptance(Request):
    text: Annotated[str, Meta(description="In place of the proposed text.")] | None = None
    target_version: Version | None = None


class InProject(Request):
    project: Label | None = None
    limit: Limit = 50


class Sleep(Request):
    mode: SleepMode = "deep"
    dry_run: bool = False


class Since(Request):
    since: Time | None = None
    limit: Limit = 100


class Verdict(Request):
    replace: Annotated[bool, Meta(description="Whether the newer memory replaces the older.")]
    old_version: Version | None = None
    new_version: Version | None = None


class InSpace(Request):
    space: Label = PERSONAL


class Log(Request):
    space: Label
    author: Label | None = None
    memory: Label | None = None
    limit: Limit = 100


class Import(Request):
    text: str
    dry_run: bool = False
    include_purged: bool = False


class Person(Request):
    user: Label
    namespace: Label = ""


class Text(Struct):
    text: str


class Marker(Struct):
    marker: str


class Purged(Struct):
    memories: int
