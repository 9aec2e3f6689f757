"""Making, reading and deciding proposals."""

from typing import Any

import msgspec

from hmsync.model.checks import meta_to_json
from hmsync.model.drafts import parse_changes, parse_draft
from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.model.filters import OWNER, Filters
from hmsync.model.personal import without_asides
from hmsync.model.state import State
from hmsync.model.team import Action, Proposal, Verdict
from hmsync.model.times import from_micros
from hmsync.storage import restrictions, sharing
from hmsync.storage.reader import MemoryRef
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.formats import payloads
from hmsync.sync.formats.payloads import Decide, Propose, Values
from hmsync.sync.log import contents, outbox
from hmsync.sync.log.outbox import Outgoing
from hmsync.sync.replica import Replica
from hmsync.sync.spaces import directory
from hmsync.sync.tables import entry_log, proposals
from hmsync.sync.tables.proposals import Filed
from hmsync_protocol import wire


def copy_id(replica: Replica, origin: str) -> str:
    """The id that a personal memory's copy has in this space, or will have."""
    return sharing.copy_id(replica.core, replica.space, origin)


def propose_memory(
    replica: Replica,
    origin: State,
    *,
    replaces: str | None = None,
    parent: str | None = None,
    whole: bool = False,
) -> str:
    """Of its `meta` only the files and the supporting words go along, unless it is sent `whole`."""
    meta = msgspec.json.decode(origin.meta)
    quote = _supporting_words(replica, origin, meta.pop("quote", ""))
    kept = {name: value for name, value in meta.items() if whole or name == "files"}
    values = Values(
        text=origin.text,
        title=None if origin.derived_from and _is_reworded(replica, origin) else origin.title,
        kind=origin.kind,
        tags=origin.tags or None,
        project=origin.project,
        importance=origin.importance,
        pinned=(whole and origin.pinned) or None,
        valid_until=origin.valid_until,
        parent=parent,
        meta=meta_to_json(kept) if kept else None,
    )
    made = Propose(
        by=replica.person,
        at=origin.updated_at,  # so that two of a person's devices make the same proposal
        action="replace" if replaces else "add",
        values=values,
        origin=origin.id,
        target=replaces,
        source=origin.source,
        quote=quote[: payloads.QUOTE_CHARS_MAX],
    )
    return _publish(replica, made, copy_id(replica, origin.id))


def _is_reworded(replica: Replica, origin: State) -> bool:
    edits = (signed.edit for signed in replica.core.ledger.edits(PERSONAL_ID, origin.id))
    return not any(edit.creates and edit.fields["text"] == origin.text for edit in edits)


def _supporting_words(replica: Replica, origin: State, quote: object) -> str:
    """A quote goes only with the text that it was given for: an edit may have cut something out.

    A statement that no language model wrote is itself a quotation of its source.
    """
    if quote and isinstance(quote, str) and not _is_reworded(replica, origin):
        return without_asides(quote, origin.text)
    sources = (replica.core.ledger.state(PERSONAL_ID, id) for id in origin.derived_from)
    return origin.text if any(s and origin.text in s.text for s in sources) else ""


def propose_change(
    replica: Replica, action: Action, target: str, values: Values, source: str | None
) -> str:
    made = Propose(replica.person, replica.core.now(), action, values, None, target, source)
    return _publish(replica, made, target)


def _publish(replica: Replica, made: Propose, memory: str) -> str:
    """It lists the memory that would hold its words as its source, and so is purged with that."""
    replica.require_writer()
    id = payloads.proposal_id(wire.encode(made))
    if not proposals.listed(replica, id):
        outbox.publish(replica, [Outgoing(made, id, (memory,))])
    return id


def read(replica: Replica, filed: Filed) -> Propose | None:
    """None once it is erased."""
    if filed.is_erased:
        return None
    made = contents.read(replica, entry_log.get(replica, filed.entry), filed.position).payload
    return made if isinstance(made, Propose) else None


def describe(replica: Replica, filed: Filed) -> Proposal:
    names, made, decision = directory.person_names(replica), read(replica, filed), filed.decision
    proposal = Proposal(
        id=filed.id,
        space=replica.name,
        status=filed.status,
        action=made.action if made else "add",
        text="",
        author=names.get(filed.person, filed.person),
        at=from_micros(filed.at),
        decided_by=names.get(decision.person, decision.person) if decision else None,
        memory=decision.memory if decision else None,
    )
    if made is None:
        return proposal
    ref = _ref(replica, made.target)
    if filed.status == "pending":
        proposal.action, ref = _effect(replica, made)
        proposal.may_accept = _may_decide(replica, ref)
    given = _given(made, proposal.action)
    target = proposal.target = replica.core.reader.memory(ref.row) if ref else None
    unchanged = target if proposal.action not in ("add", "replace") else None
    for name in ("text", "kind", "project"):
        setattr(proposal, name, given.pop(name, getattr(unchanged, name, None)))
    proposal.text = proposal.text or ""
    proposal.source, proposal.quote, proposal.details = made.source, made.quote, given
    return proposal


def accept(
    replica: Replica, filed: Filed, text: str | None, replaces: str | None = None
) -> MemoryRef:
    """Writes the change in this person's name. Two people who do so at once write one memory."""
    _require_pending(replica, filed)
    if (made := read(replica, filed)) is None:
        raise InvalidInput("That proposal's text is not on this device.", "Run `hmsync sync`.")
    action, target = _effect(replica, made)
    _require_may_decide(replica, target)
    given = _given(made, action) | ({} if text is None else {"text": text})
    writer = replica.core.writer
    if action in ("add", "replace"):
        written = _create(replica, filed, made, given, target)
    elif target is None:
        raise InvalidInput("The memory that it changes is gone.", "Reject the proposal.")
    elif action == "edit":
        writer.edit(written := target, parse_changes(given))
        if writer.state(target).forgotten_at is not None:
            writer.restore(target)
    elif text is not None:
        raise InvalidInput(f"A proposal to {action} has no text to edit.", "Leave the text out.")
    elif action == "forget":
        writer.forget(written := target)
    else:
        writer.change(written := target, fields={"valid_until": replica.core.now()})
    if replaces is not None:
        if action in ("invalidate", "forget"):
            raise InvalidInput(f"A proposal to {action} replaces nothing.", "Accept it as it is.")
        writer.supersede(replica.core.reader.find(replaces, OWNER, replica.space), written)
    while outbox.seal_waiting(replica):  # so that no device has the decision before the change
        pass
    decide(replica, filed, "accepted", written.id)
    return written


def reject(replica: Replica, filed: Filed) -> None:
    _require_pending(replica, filed)
    if filed.person != replica.person.hex():
        _require_may_decide(replica, _ref(replica, filed.target))
    decide(replica, filed, "rejected")


def decide(replica: Replica, filed: Filed, verdict: Verdict, memory: str | None = None) -> None:
    replica.require_writer()
    made = Decide(filed.id, verdict, replica.core.now(), filed.origin, memory)
    outbox.publish(replica, [Outgoing(made)])


def _create(
    replica: Replica, filed: Filed, made: Propose, given: dict[str, Any], old: MemoryRef | None
) -> MemoryRef:
    core, names = replica.core, directory.person_names(replica)
    people = {"proposed_by": filed.person, "approved_by": replica.person.hex()}
    meta = given.pop("meta", {}) | {role: names.get(id, id) for role, id in people.items()}
    if given["text"] != made.values.text:
        given.pop("title", None)  # it was written for other words
    parent, key = given.pop("parent", None), sharing.key_of(made.origin or filed.id)
    draft = parse_draft(given | {"meta": meta, "source": made.source, "space": replica.name})
    draft.key = key
    [new] = core.writer.add([draft], OWNER)
    if parent and parent != new.id:  # which may be a proposal still
        core.writer.change(new, fields={"parent": parent})
    if old:
        core.writer.supersede(old, new)
        for child in core.reader.locate(Filters(parent=old.id)):
            if child.space == new.space and child.id != new.id:
                core.writer.change(child, fields={"parent": new.id})
    return new


def _effect(replica: Replica, made: Propose) -> tuple[Action, MemoryRef | None]:
    """What accepting would do now. A memory that has a copy here already changes that copy."""
    if made.action in ("add", "replace"):
        if copy := _ref(replica, made.origin and copy_id(replica, made.origin)):
            return "edit", copy
        old = _ref(replica, made.target) if made.action == "replace" else None
        return "replace" if old else "add", old
    return made.action, _ref(replica, made.target)


def _ref(replica: Replica, id: str | None) -> MemoryRef | None:
    state = replica.core.ledger.state(replica.space, id) if id else None
    if state is None or state.scope != OWNER:
        return None
    return replica.core.reader.find(state.id, OWNER, replica.space)


def _given(made: Propose, action: Action) -> dict[str, Any]:
    """What accepting sets, as the arguments of `add` and `edit`."""
    values = made.values
    if action in ("invalidate", "forget"):
        return {}
    if action == "edit" and made.action != "edit":
        return {"text": values.text}
    given = {name: v for name, v in msgspec.structs.asdict(values).items() if v is not None}
    if values.meta is not None:
        given["meta"] = msgspec.json.decode(values.meta)
    if values.valid_until is not None:
        given["valid_until"] = from_micros(values.valid_until)
    return given


def _may_decide(replica: Replica, target: MemoryRef | None) -> bool:
    is_restricted = restrictions.needs_review(replica.sql, replica.space, target and target.id)
    return replica.can_write and not is_restricted


def _require_may_decide(replica: Replica, target: MemoryRef | None) -> None:
    replica.require_writer()
    if not _may_decide(replica, target):
        raise NotAllowed(
            f"Only an admin of {replica.name!r} can decide that proposal.",
            "Ask one. `hmsync member list --space NAME` shows who they are.",
        )


def _require_pending(replica: Replica, filed: Filed) -> None:
    if filed.status != "pending":
        by = describe(replica, filed).decided_by
        raise InvalidInput(
            f"Proposal {filed.id[:8]} was already {filed.status}{f' by {by}' if by else ''}.",
            "See `hmsync proposal list` for those that wait.",
        )
