"""Stores statements, whoever found them, and keeps or drops the unconfirmed ones."""

import hashlib
import re
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from hmsync.lifecycle.news import STATES, UNSURE
from hmsync.lifecycle.reports import Action
from hmsync.lifecycle.sleep import journal
from hmsync.lifecycle.sleep.snapshots import Snapshot, read_snapshots, select_snapshots, snapshot_of
from hmsync.lifecycle.sleep.steps import Patch, Step, retiring, step_on
from hmsync.model.checks import meta_to_json
from hmsync.model.drafts import Draft
from hmsync.model.edits import Fields, Members
from hmsync.model.errors import NotFound
from hmsync.model.filters import Filters, Scope
from hmsync.model.ids import keyed_id
from hmsync.model.kinds import BUILT_IN_KINDS, Layer
from hmsync.model.memory import Memory, title_of
from hmsync.model.state import State
from hmsync.model.statements import PROPOSED_KIND, UNCONFIRMED_TAG
from hmsync.model.times import from_micros
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef

UNCONFIRMED_IMPORTANCE = 0.3
# Of a confirmed statement that was made in one session, in two, and so on.
IMPORTANCE_BY_STANDING = (0.5, 0.7, 0.8, 0.9)
# These describe a whole turn, and not what is taken from it.
_META_OF_A_TURN = ("branch", "files", "files_read")
_WORD = re.compile(r"\w+")


class Statement(Struct, frozen=True):
    """Something that lasts, found in the episode with the id `source`."""

    source: str
    text: str
    kind: str
    title: str | None = None
    importance: float | None = None
    quote: str = ""  # the source's words that support a text which is not itself a quotation
    files: Sequence[str] = ()
    speaker: str | None = None
    replaces: str | None = None  # the id of a memory that it corrects
    confirms: str | None = None  # the id of a memory that says this already
    confirmed: bool = True


def store_statements(core: Core, scope: Scope, statements: Iterable[Statement]) -> list[Memory]:
    """Store what a language model wrote, as changes that can be undone. Returns the new memories.

    A statement whose source has been forgotten or purged meanwhile is left out.
    """
    new = []
    for statement in statements:
        source = _live(core, scope, statement.source, None)
        if source and source.mine:
            steps = _steps(core, scope, source, statement)
            new += written(core, scope, journal.take(core, scope, steps, core.now()))
    return new


def written(core: Core, scope: Scope, taken: Sequence[Step]) -> list[Memory]:
    """The memories that these steps made, or gave a lasting kind."""
    made = [s for s in taken if s.draft or "kind" in s.reversal.expects]
    with core.db.read():
        rows = [core.reader.find(step.memory, scope, step.space).row for step in made]
        return list(core.reader.memories(rows).values())


def creation_step(core: Core, source: Snapshot, statement: Statement, key: str) -> Step | None:
    """None if some device has made it before, whatever has become of it."""
    space, origin = core.spaces.get(source.space), core.ledger.state(source.space, source.id)
    if origin is None:
        return None
    id = keyed_id(space.salt, origin.scope, key)
    if core.ledger.edits(space.id, id) or core.ledger.is_purged(space.id, id):
        return None
    importance = statement.importance
    if importance is None:
        importance = max(source.importance, IMPORTANCE_BY_STANDING[0])
    draft = Draft(
        statement.text,
        statement.kind if statement.confirmed else "note",
        title=statement.title,
        importance=importance if statement.confirmed else UNCONFIRMED_IMPORTANCE,
        tags=source.tags if statement.confirmed else (*source.tags, UNCONFIRMED_TAG),
        project=origin.project,
        session=origin.session,
        speaker=statement.speaker,
        source=origin.source,
        at=from_micros(source.at),
        valid_until=None if source.valid_until is None else from_micros(source.valid_until),
        derived_from=(source.id,),
        meta=_meta(origin, statement),
        key=key,
        space=space.name,
    )
    return Step(
        action="extracted",
        space=space.id,
        memory=id,
        title=statement.title or title_of(statement.text),
        other=source.id,
        reason=f"{STATES if statement.confirmed else UNSURE} {statement.kind}",
        draft=draft,
        undo=(Patch(id, {"forgotten": True}),),
        relies_on=(source,),
    )


def repetition_step(core: Core, memory: Snapshot, exchanges: Sequence[str]) -> Step | None:
    """Raise a statement's standing, since it was also made in `exchanges`."""
    state = core.ledger.state(memory.space, memory.id)
    if state is None or not memory.mine:
        return None
    # A link that was taken away again is a change that someone has undone.
    edits = core.ledger.edits(memory.space, memory.id)
    linked = [id for signed in edits for id in signed.edit.added.get("links", ())]
    counted = {state.session, *(_session(core, memory.space, id) for id in linked), None}
    by_session = {_session(core, memory.space, id): id for id in exchanges}
    links = tuple(sorted(id for session, id in by_session.items() if session not in counted))
    if not links:
        return None
    sessions = 1 + len(state.links) + len(links)
    done, undone = confirming(state)
    done.fields["importance"] = max(state.importance, IMPORTANCE_BY_STANDING[:sessions][-1])
    undone.fields["importance"] = state.importance
    done.added["links"] = undone.removed["links"] = links
    reason = f"it was said in {sessions} sessions"
    return step_on(memory, "promoted", reason, done, undone, other=links[-1])


def confirming(state: State) -> tuple[Patch, Patch]:
    """The patch that confirms a statement, and its reverse. Both are empty if it is confirmed."""
    if UNCONFIRMED_TAG not in state.tags:
        return Patch(state.id), Patch(state.id)
    meta = msgspec.json.decode(state.meta)
    proposed = str(meta.pop(PROPOSED_KIND, None))
    kind = (
        state.kind if state.kind != "note" else proposed if proposed in BUILT_IN_KINDS else "fact"
    )
    done: Fields = {
        "kind": kind,
        "layer": 5 if BUILT_IN_KINDS.get(kind) == Layer.PROCEDURAL else 3,
        "importance": max(state.importance, IMPORTANCE_BY_STANDING[0]),
        "meta": meta_to_json(meta),
    }
    undone: Fields = {
        "kind": "note",
        "layer": 2,
        "importance": state.importance,
        "meta": state.meta,
    }
    tag: Members = {"tags": (UNCONFIRMED_TAG,)}
    return Patch(state.id, done, removed={**tag}), Patch(state.id, undone, added={**tag})


def confirm(core: Core, place: MemoryRef) -> None:
    with core.ledger.batch():
        done, _ = confirming(core.writer.state(place))
        if done.fields:
            core.writer.change(place, fields=done.fields, removed=done.removed)


def unconfirmed(scope: Scope, project: str | None = None) -> Filters:
    """The statements that wait for an answer. One that has faded is no longer asked about."""
    return Filters(tags=(UNCONFIRMED_TAG,), layer=(2, 3), project=project, scope=scope)


def _steps(core: Core, scope: Scope, source: Snapshot, statement: Statement) -> list[Step]:
    if statement.confirms and (known := _live(core, scope, statement.confirms, source.space)):
        step = repetition_step(core, known, [source.id])
        if step or not known.unconfirmed:
            return [step] if step else []
    wording = hashlib.sha256(statement.text.encode()).hexdigest()[:16]
    new = creation_step(core, source, statement, f"written:{source.id}:{wording}")
    if new is None:
        return []
    covered = [
        memory
        for memory in derived_from(core, source)
        if memory.live and memory.text in source.text and not core.writer.state(memory.place).links
        if _overlap(memory.text, statement.quote or statement.text)
    ]
    named = [
        _live(core, scope, id, source.space)
        for id in (statement.replaces, statement.confirms)
        if id
    ]
    old = {m.id: m for m in (*covered, *named) if m and m.mine and not m.pinned}
    return [new, *(_replacement(memory, new.memory, source) for memory in old.values())]


def derived_from(core: Core, source: Snapshot) -> list[Snapshot]:
    """The statements that were ever taken from `source` alone, and are not purged."""
    query = "SELECT row FROM members WHERE name = 'derived_from' AND value = ?"
    found = select_snapshots(core, query, source.id)
    return [memory for memory in found if memory.is_statement and memory.space == source.space]


def _replacement(old: Snapshot, new: str, source: Snapshot) -> Step:
    done, undone = retiring(old.id, new, max(source.at, old.at), None)
    reworded = source.id in old.derived_from or old.unconfirmed
    action: Action = "merged" if reworded else "superseded"
    reason = f"the language model {'reworded' if reworded else 'corrected'} it"
    return step_on(old, action, reason, done, undone, other=new, relies_on=source)


def _meta(origin: State, statement: Statement) -> dict[str, object]:
    meta = msgspec.json.decode(origin.meta)
    if origin.kind == "exchange":
        meta = {name: value for name, value in meta.items() if name not in _META_OF_A_TURN}
    own = {
        "files": list(statement.files),
        "quote": statement.quote,
        PROPOSED_KIND: None if statement.confirmed else statement.kind,
    }
    return {**meta, **{name: value for name, value in own.items() if value}}


def _live(core: Core, scope: Scope, id: str, space: int | None) -> Snapshot | None:
    try:
        found = read_snapshots(core, [core.reader.find(id, scope, space).row])
    except NotFound:
        return None
    return next((memory for memory in found if memory.live), None)


def _session(core: Core, space: int, id: str) -> str | None:
    memory = snapshot_of(core, space, id)
    return memory.session if memory else None


def _overlap(text: str, quote: str) -> bool:
    """Whether the quote holds most of the text."""
    words, quoted = (set(_WORD.findall(each.lower())) for each in (text, quote))
    return len(words & quoted) >= 0.6 * len(words)
