"""Plans the end of what 0.1.0 extracted by cue words and the classifier would not.

Devices on 0.1.0 go on making such memories, so this looks at each one that is new to sleep.
"""

import hashlib
from collections.abc import Sequence

import msgspec

from hmsync.lifecycle import statements
from hmsync.lifecycle.extraction import EmbedderSource, Finding
from hmsync.lifecycle.llm.advisor import Advisor
from hmsync.lifecycle.news import DOUBTED, RETIRED
from hmsync.lifecycle.sleep import plan_extraction
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, snapshot_of
from hmsync.lifecycle.sleep.steps import Patch, Step, step_on
from hmsync.model.checks import meta_to_json
from hmsync.model.edits import Edit, Fields, Members
from hmsync.model.exchanges import CLOSED_TAGS
from hmsync.model.ids import keyed_id
from hmsync.model.sentences import prose_sentences
from hmsync.model.statements import PROPOSED_KIND, UNCONFIRMED_TAG
from hmsync.storage.core import Core


def cleanup_steps(
    core: Core, group: Group, fresh: Sequence[Snapshot], embedder: EmbedderSource
) -> list[Step]:
    readers = plan_extraction.Readers(Advisor(None), embedder)
    steps = []
    for memory in fresh:
        # One with a title of its own was picked by a language model.
        if not (memory.live and memory.mine) or memory.pinned or memory.own_title:
            continue
        is_derived = memory.is_statement or (memory.kind == "error" and memory.derived_from)
        source = snapshot_of(core, memory.space, memory.derived_from[0]) if is_derived else None
        if (
            source
            and _was_made_by_cues(core, group, memory, source)
            and _is_untouched(core, memory)
        ):
            found = [
                finding
                for _, finding in plan_extraction.findings(source, readers)
                if memory.is_statement
                and (finding.text in memory.text or memory.text in finding.text)
            ]
            if not found:
                steps.append(_retiring(memory, core.now()))
            elif not any(finding.confident for finding in found):
                steps.append(_doubting(core, memory, found[0]))
    return steps


def _was_made_by_cues(core: Core, group: Group, memory: Snapshot, source: Snapshot) -> bool:
    """Whether it has the id that 0.1.0 would have given it."""
    if memory.kind == "error":
        digest = hashlib.sha256(f"{source.id}\0{memory.text}".encode()).hexdigest()[:32]
        return memory.id == keyed_id(group.space.salt, group.scope, f"error:{digest}")
    return any(
        memory.id
        == plan_extraction.old_id(
            group, plan_extraction.sentence_key(core, source, message.number, place)
        )
        for message in plan_extraction.labelled(source.text, source.speaker)
        for place, sentence in enumerate(prose_sentences(message.text))
        if sentence == memory.text
    )


def _is_untouched(core: Core, memory: Snapshot) -> bool:
    """Nobody has edited, restored or built on it, and it has replaced nothing that was written."""
    edits = core.ledger.edits(memory.space, memory.id)
    if memory.has_children or any(_is_by_someone(signed.edit) for signed in edits):
        return False
    with core.db.read() as connection:
        query = (
            "SELECT 1 FROM memories CROSS JOIN contents USING (row) WHERE superseded_by = ?"
            " AND space = ? AND json_array_length(lists, '$[2]') = 0"
        )
        return not connection.execute(query, (memory.id, memory.space)).fetchall()


def _is_by_someone(edit: Edit) -> bool:
    """Not a creation, a count of uses, or the tag and link with which 0.1.0 closed an error."""
    closes = edit.added.get("tags") == CLOSED_TAGS[:1] and "links" in edit.added
    return not edit.creates and bool(edit.fields or edit.removed or (edit.added and not closes))


def _retiring(memory: Snapshot, now: int) -> Step:
    done, undone = (Patch(memory.id, {"valid_until": end}) for end in (now, memory.valid_until))
    return step_on(memory, "ended", RETIRED, done, undone)


def _doubting(core: Core, memory: Snapshot, finding: Finding) -> Step:
    meta = core.writer.state(memory.place).meta
    done: Fields = {
        "kind": "note",
        "layer": 2,
        "importance": statements.UNCONFIRMED_IMPORTANCE,
        "meta": meta_to_json({**msgspec.json.decode(meta), PROPOSED_KIND: finding.kind}),
    }
    undone: Fields = {
        "kind": memory.kind,
        "layer": 3,
        "importance": memory.importance,
        "meta": meta,
    }
    tag: Members = {"tags": (UNCONFIRMED_TAG,)}
    patches = Patch(memory.id, done, added=tag), Patch(memory.id, undone, removed=tag)
    return step_on(memory, "ended", DOUBTED, *patches)
