"""Plans the statements that an episode holds. Each is an exact part of its source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from hmsync.lifecycle import statements
from hmsync.lifecycle.extraction import EmbedderSource, Finding, extract, extract_cause, vetted
from hmsync.lifecycle.llm.advisor import Advisor
from hmsync.lifecycle.news import STATES
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot
from hmsync.lifecycle.sleep.steps import Patch, Step, ever_set, promoting, sets, step_on
from hmsync.lifecycle.statements import Statement
from hmsync.model.edits import Fields
from hmsync.model.exchanges import join_exchange, split_exchange, turn_of
from hmsync.model.filters import Filters
from hmsync.model.ids import keyed_id
from hmsync.model.kinds import Layer
from hmsync.model.sentences import prose_sentences
from hmsync.recall.importance import detect_importance
from hmsync.storage.core import Core

ASSISTANT = "assistant"
_LABEL = re.compile(r"^(user|human|assistant|ai):", re.IGNORECASE | re.MULTILINE)
# An assistant reports what was decided or learned. It does not get to lay down rules.
_ASSISTANT_MAY_STATE = ("decision", "lesson", "fact")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b")
_ABOUT_ITSELF = re.compile(r"\bI(?:['’]m| am)\b|\b[Mm]y\b")
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z]\w*")
# A cause that names no file is about those that its turn changed, if they are this few.
_FILES_OF_A_FIX_MAX = 3


class Readers(NamedTuple):
    """What may read an episode: a language model if one was chosen, and else the classifier."""

    advisor: Advisor
    embedder: EmbedderSource
    # Whether the model reads coding sessions whole, and so is not asked about each of their turns.
    distils: bool = False


class Message(NamedTuple):
    number: int
    text: str
    by_assistant: bool


def is_episode(memory: Snapshot) -> bool:
    is_original = memory.kind in ("note", "exchange") and not memory.unconfirmed
    return memory.live and is_original and not memory.in_conflict


def extraction_steps(core: Core, group: Group, memory: Snapshot, readers: Readers) -> list[Step]:
    found = list(findings(memory, readers))
    if not found:
        return []
    if memory.kind == "note" and prose_sentences(memory.text) == [memory.text.strip()]:
        return _promotion(core, memory, found[0][1])
    known = [earlier.text for earlier in statements.derived_from(core, memory)]
    steps = []
    for message, finding in found:
        if any(finding.text in text or text in finding.text for text in known):
            continue
        if message.by_assistant and _is_echo(core, group, finding.text):
            continue
        where = sentence_key(core, memory, message.number, finding.place)
        if not core.ledger.is_purged(memory.space, old_id(group, where)):
            statement = _statement(core, memory, message, finding)
            steps.append(statements.creation_step(core, memory, statement, f"statement:{where}"))
    return [step for step in steps if step]


def findings(memory: Snapshot, readers: Readers) -> Iterator[tuple[Message, Finding]]:
    said = messages(memory)
    # A note was written on purpose and needs no doubtful copy. Nor can a third party be asked.
    doubts = memory.kind == "exchange" and memory.speaker in (None, "user", ASSISTANT)
    is_distilled = readers.distils and memory.is_captured_turn
    for message, after in zip(said, [*said[1:], None], strict=False):
        found = None if is_distilled else readers.advisor.extract(message.text)
        if found and memory.kind == "exchange":
            found = [vetted(pick, readers.embedder) for pick in found]
        elif found is None and message.by_assistant:
            found = extract_cause(message.text, readers.embedder)
        elif found is None:
            found = extract(
                message.text, after.text if after else "", readers.embedder, doubts=doubts
            )
        for finding in found:
            may_state = finding.kind in _ASSISTANT_MAY_STATE and not _ABOUT_ITSELF.search(
                finding.text
            )
            if (doubts or finding.confident) and (may_state or not message.by_assistant):
                yield message, finding


def messages(memory: Snapshot) -> list[Message]:
    """What each side said, without an exchange's plan or its record of work."""
    if memory.kind != "exchange":
        return labelled(memory.text, memory.speaker)
    prompt, reply = split_exchange(memory.text)
    has_no_labels = prompt and memory.text.lstrip().startswith(prompt)
    said = labelled(memory.text if has_no_labels else join_exchange(prompt, reply), memory.speaker)
    if memory.speaker == ASSISTANT:
        return [message._replace(by_assistant=True) for message in said[:1]]
    if not (memory.session or memory.speaker):
        return said  # It may be a whole conversation.
    # This is one turn, so any other label is in text that was pasted, or quoted from a page.
    start = len(labelled(join_exchange(prompt, ""), None)) if reply else 0
    answers = [message for message in said[start:] if message.by_assistant]
    return [message for message in said[:1] if not message.by_assistant] + answers[:1]


def labelled(text: str, speaker: str | None) -> list[Message]:
    """The parts of a text between labels such as "User:". The first part is `speaker`'s."""
    opening, *rest = _LABEL.split(text)
    parts = zip([speaker or "", *rest[::2]], [opening, *rest[1::2]], strict=True)
    return [
        Message(number, words.lstrip(" "), label.lower() in (ASSISTANT, "ai"))
        for number, (label, words) in enumerate(parts)
        if words.strip()
    ]


def sentence_key(core: Core, source: Snapshot, message: int, place: int) -> str:
    """Names a sentence alike on every device. Rewrites count, since they move sentences."""
    edits = core.ledger.edits(source.space, source.id)
    rewrites = sorted(signed.id.hex()[:16] for signed in edits if sets(signed, "text"))[-8:]
    return f"{source.id}:{message}:{place}:{''.join(rewrites)}"


def old_id(group: Group, where: str) -> str:
    """The id that 0.1.0 gives its copy of the sentence with this `sentence_key`."""
    return keyed_id(group.space.salt, group.scope, f"extract:{where}")


def description_step(core: Core, memory: Snapshot, advisor: Advisor) -> Step | None:
    """Have the model fill in a title and an importance, where the writer gave none."""
    if not (advisor.available and memory.live) or memory.own_title or memory.derived_from:
        return None
    if memory.kind == "exchange" or memory.layer == Layer.META:
        return None
    edits = core.ledger.edits(memory.space, memory.id)
    if ever_set(edits, "title") or not (description := advisor.describe(memory.text)):
        return None
    done: Fields = {"title": description.title}
    undone: Fields = {"title": None}
    guessed = memory.importance == detect_importance(memory.text, memory.kind)
    if guessed and not ever_set(edits, "importance"):
        done["importance"], undone["importance"] = description.importance, memory.importance
    patches = Patch(memory.id, done), Patch(memory.id, undone)
    step = step_on(memory, "described", "the language model gave it a title", *patches)
    return replace(step, title=description.title)


def as_snapshot(step: Step, source: Snapshot, now: int) -> Snapshot:
    """The memory that an extraction step will write."""
    assert step.draft is not None
    return Snapshot(
        row=None,
        space=step.space,
        id=step.memory,
        text=step.draft.text,
        kind=step.draft.kind,
        layer=Layer.EPISODIC if step.draft.kind == "note" else Layer.SEMANTIC,
        at=source.at,
        created_at=now,
        speaker=step.draft.speaker,
        session=source.session,
        author=source.author,
        valid_until=source.valid_until,
        tags=tuple(step.draft.tags),
        derived_from=(source.id,),
    )


def _statement(core: Core, source: Snapshot, message: Message, finding: Finding) -> Statement:
    return Statement(
        source.id,
        finding.text,
        finding.kind,
        finding.title,
        finding.importance,
        files=_files(core, source, finding) if source.kind == "exchange" else (),
        speaker=ASSISTANT if message.by_assistant else source.speaker,
        confirmed=finding.confident,
    )


def _files(core: Core, source: Snapshot, finding: Finding) -> list[str]:
    """The files of its turn that a finding is about."""
    names = {name.removeprefix("./") for name in _FILE_NAME.findall(finding.text)}
    for exchange in core.reader.memories([source.place.row]).values():
        turn = turn_of(exchange)
        endings = tuple(f"/{name}" for name in names)
        named = [path for path in (*turn.files, *turn.files_read) if f"/{path}".endswith(endings)]
        is_small_fix = finding.kind == "lesson" and len(turn.files) <= _FILES_OF_A_FIX_MAX
        return named or (turn.files if is_small_fix else [])
    return []


def _promotion(core: Core, memory: Snapshot, finding: Finding) -> list[Step]:
    """A note that is one lasting sentence changes its kind, and gains no twin.

    Most notes are facts of a sort, so a fact is promoted only if it is about its writer.
    """
    if finding.kind == "fact" and not _FIRST_PERSON.search(memory.text):
        return []
    if ever_set(core.ledger.edits(memory.space, memory.id), "kind"):
        return []
    return [promoting(memory, finding.kind, f"{STATES} {finding.kind}")]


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
