"""Plans the lasting memories that an episode holds. Each is a whole sentence of its source."""

import logging
import re
from collections.abc import Iterator

import msgspec

from hmsync.lifecycle.extraction import Finding
from hmsync.lifecycle.llm.advisor import Advisor
from hmsync.lifecycle.sleep import journal
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, read_snapshots
from hmsync.lifecycle.sleep.steps import Patch, Step
from hmsync.model.drafts import Draft
from hmsync.model.edits import Fields
from hmsync.model.filters import Filters, Scope
from hmsync.model.ids import keyed_id
from hmsync.model.kinds import Layer
from hmsync.model.memory import Memory, title_of
from hmsync.model.times import from_micros
from hmsync.recall.importance import detect_importance
from hmsync.storage.core import Core
from hmsync.storage.fold import Signed
from hmsync.storage.reader import MemoryRef

logger = logging.getLogger(__name__)

ASSISTANT = "assistant"
_TURN = re.compile(r"^(user|human|assistant|ai):", re.IGNORECASE | re.MULTILINE)
# An assistant reports what was decided or learned. It does not get to lay down rules.
_ASSISTANT_MAY_STATE = ("decision", "lesson", "fact")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b")
_ABOUT_ITSELF = re.compile(r"\bI(?:['’]m| am)\b|\b[Mm]y\b")


def is_episode(memory: Snapshot) -> bool:
    return memory.live and memory.kind in ("note", "exchange") and not memory.in_conflict


def extract_now(core: Core, scope: Scope, place: MemoryRef, advisor: Advisor) -> list[Memory]:
    memories = [
        memory for memory in read_snapshots(core, [place.row]) if is_episode(memory) and memory.mine
    ]
    group = Group(core.spaces.get(place.space), scope, core.writer.state(place).project)
    steps = [step for memory in memories for step in extraction_steps(core, group, memory, advisor)]
    taken = journal.take(core, scope, steps, core.now())
    for notice in advisor.notices:
        logger.warning("%s", notice)
    with core.db.read():
        rows = [core.reader.find(step.memory, scope, place.space).row for step in taken]
        return list(core.reader.memories(rows).values())


def extraction_steps(core: Core, group: Group, memory: Snapshot, advisor: Advisor) -> list[Step]:
    findings = list(_findings(memory, advisor))
    if not findings:
        return []
    if memory.kind == "note" and findings[0][1].text == memory.text.strip():
        return _promotion(core, memory, findings[0][1])
    edits = core.ledger.edits(memory.space, memory.id)
    known = _derived_texts(core, memory)
    return [
        step
        for turn, finding, speaker in findings
        if finding.text not in known
        and not (speaker == ASSISTANT and _is_echo(core, group, finding.text))
        and (step := _derivation(core, group, memory, edits, turn, finding, speaker))
    ]


def description_step(core: Core, memory: Snapshot, advisor: Advisor) -> Step | None:
    """Have the model fill in a title and an importance, where the writer gave none."""
    if not (advisor.available and memory.live) or memory.own_title or memory.derived_from:
        return None
    if memory.kind == "exchange" or memory.layer == Layer.META:
        return None
    edits = core.ledger.edits(memory.space, memory.id)
    if _ever_set(edits, "title") or not (description := advisor.describe(memory.text)):
        return None
    done: Fields = {"title": description.title}
    undone: Fields = {"title": None}
    guessed = memory.importance == detect_importance(memory.text, memory.kind)
    if guessed and not _ever_set(edits, "importance"):
        done["importance"], undone["importance"] = description.importance, memory.importance
    return Step(
        action="described",
        space=memory.space,
        memory=memory.id,
        title=description.title,
        reason="the language model gave it a title",
        patches=(Patch(memory.id, done),),
        undo=(Patch(memory.id, undone),),
        relies_on=(memory,),
    )


def as_snapshot(step: Step, source: Snapshot, now: int) -> Snapshot:
    """The memory that an extraction step will write."""
    assert step.draft is not None
    return Snapshot(
        row=None,
        space=step.space,
        id=step.memory,
        text=step.draft.text,
        kind=step.draft.kind,
        layer=Layer.SEMANTIC,
        at=source.at,
        created_at=now,
        speaker=step.draft.speaker,
        author=source.author,
        valid_until=source.valid_until,
        tags=source.tags,
        derived_from=(source.id,),
    )


def _findings(memory: Snapshot, advisor: Advisor) -> Iterator[tuple[int, Finding, str | None]]:
    """Each finding, with the number of the turn that it is in and who spoke that turn."""
    opening, *rest = _TURN.split(memory.text)
    labels = [memory.speaker or "", *rest[::2]]
    for turn, (label, text) in enumerate(zip(labels, [opening, *rest[1::2]], strict=True)):
        by_assistant = label.lower() in (ASSISTANT, "ai")
        for finding in advisor.extract(text.lstrip(" ")) if text.strip() else ():
            if not by_assistant:
                yield turn, finding, memory.speaker
            elif finding.kind in _ASSISTANT_MAY_STATE and not _ABOUT_ITSELF.search(finding.text):
                yield turn, finding, ASSISTANT


def _promotion(core: Core, memory: Snapshot, finding: Finding) -> list[Step]:
    """A note that is one lasting sentence changes its kind, and gains no twin.

    Most notes are facts of a sort, so a fact is promoted only if it is about its writer.
    """
    if finding.kind == "fact" and not _FIRST_PERSON.search(memory.text):
        return []
    if _ever_set(core.ledger.edits(memory.space, memory.id), "kind"):
        return []
    step = Step(
        action="promoted",
        space=memory.space,
        memory=memory.id,
        title=memory.title,
        reason=f"it states a {finding.kind}",
        patches=(Patch(memory.id, {"kind": finding.kind, "layer": 3}),),
        undo=(Patch(memory.id, {"kind": "note", "layer": 2}),),
        relies_on=(memory,),
    )
    return [step]


def _derivation(
    core: Core,
    group: Group,
    memory: Snapshot,
    edits: list[Signed],
    turn: int,
    finding: Finding,
    speaker: str | None,
) -> Step | None:
    # A place means another sentence once the source is rewritten, so the key names the rewrites.
    rewrites = sorted(s.id.hex()[:16] for s in edits if _sets(s, "text"))[-8:]
    key = f"extract:{memory.id}:{turn}:{finding.place}:{''.join(rewrites)}"
    id = keyed_id(group.space.salt, group.scope, key)
    source = core.ledger.state(memory.space, memory.id)
    if (
        source is None
        or core.ledger.edits(memory.space, id)
        or core.ledger.is_purged(memory.space, id)
    ):
        return None
    draft = Draft(
        finding.text,
        finding.kind,
        title=finding.title,
        importance=memory.importance if finding.importance is None else finding.importance,
        tags=memory.tags,
        project=source.project,
        session=source.session,
        speaker=speaker,
        source=source.source,
        at=from_micros(memory.at),
        valid_until=None if memory.valid_until is None else from_micros(memory.valid_until),
        derived_from=(memory.id,),
        meta=msgspec.json.decode(source.meta),
        key=key,
        space=group.space.name,
    )
    return Step(
        action="extracted",
        space=memory.space,
        memory=id,
        title=finding.title or title_of(finding.text),
        other=memory.id,
        reason=f"it states a {finding.kind}",
        draft=draft,
        undo=(Patch(id, {"forgotten": True}),),
        relies_on=(memory,),
    )


def _derived_texts(core: Core, memory: Snapshot) -> set[str]:
    with core.db.read() as connection:
        rows = connection.execute(
            "SELECT text FROM members CROSS JOIN contents USING (row)"
            " WHERE name = 'derived_from' AND value = ?",
            (memory.id,),
        )
        return {text for (text,) in rows}


def _is_echo(core: Core, group: Group, sentence: str) -> bool:
    """Whether an assistant is only repeating a memory that it was shown."""
    filters = Filters(
        project=group.project or "",
        with_projectless=True,
        status="any",
        containing=sentence,
        scope=group.scope,
    )
    with core.db.read() as connection:
        sql, values = core.reader.where(filters)
        query = (
            "SELECT 1 FROM memories AS m CROSS JOIN contents AS c USING (row)"
            f" WHERE {sql} AND m.kind != 'exchange' AND instr(c.text, ?) LIMIT 1"
        )
        return bool(connection.execute(query, (*values, sentence)).get)


def _ever_set(edits: list[Signed], field: str) -> bool:
    """Whether anyone has changed a field, in which case sleep leaves it alone."""
    return any(_sets(signed, field) for signed in edits)


def _sets(signed: Signed, field: str) -> bool:
    return field in signed.edit.fields and not signed.edit.creates
