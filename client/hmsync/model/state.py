"""What a memory's edits add up to."""

from msgspec import Struct

from hmsync.model.filters import Scope


class Usage(Struct, frozen=True):
    """The counter deltas of one edit, such as a batch of recalls."""

    time: int
    counters: dict[str, int]


class State(Struct, kw_only=True, gc=False):
    """A pure function of a set of edits. Times are microseconds."""

    id: str
    text: str
    conflict: tuple[str, ...] = ()
    title: str | None = None  # None when it follows the text
    kind: str = "note"
    layer: int = 2
    importance: float = 0.5
    pinned: bool = False
    project: str | None = None
    session: str | None = None
    speaker: str | None = None
    source: str | None = None
    author: str = ""
    user: str = ""
    namespace: str = ""
    at: int
    created_at: int
    updated_at: int
    valid_until: int | None = None
    parent: str | None = None
    superseded_by: str | None = None
    superseded_at: int | None = None
    superseded_as: str | None = None
    forgotten_at: int | None = None
    meta: str = "{}"
    tags: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    derived_from: tuple[str, ...] = ()
    distinct_from: tuple[str, ...] = ()
    usage: tuple[Usage, ...] = ()  # oldest first
    pointer_edits: dict[str, bytes] = {}  # which edit set `parent`, and `superseded_by`

    @property
    def scope(self) -> Scope:
        return Scope(self.user, self.namespace)

    def count(self, counter: str) -> int:
        return sum(usage.counters.get(counter, 0) for usage in self.usage)
