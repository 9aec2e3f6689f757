"""Plans what follows when a statement is made again in another session.

The two are merged first. In sleep's next round, the one that stayed gains the other's standing.
"""

import re
from collections.abc import Sequence
from functools import cache

from hmsync.lifecycle import classifier, statements
from hmsync.lifecycle.instructions import is_request
from hmsync.lifecycle.judge.claims import Claim
from hmsync.lifecycle.judge.verdicts import judge
from hmsync.lifecycle.pacing import yielding
from hmsync.lifecycle.sleep.plan_extraction import messages
from hmsync.lifecycle.sleep.reconciling import DUPLICATE, merging
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, select_snapshots, snapshot_of
from hmsync.lifecycle.sleep.steps import Step
from hmsync.recall.analysis import terms
from hmsync.storage.core import Core

_COMPARED_MAX = 1_000
_SHARED_TERMS_MIN = 2
_NUMBER = re.compile(r"\d+")
_NEGATIONS = {"not", "no", "never", "don't", "dont", "doesn't", "shouldn't", "avoid", "stop"}
# These frame an instruction, and are no part of what it asks.
_FRAMING = frozenset(
    terms(
        "always never please remember make sure want like prefer use going forward future told keep"
        " every each must should need stop avoid don't"
    )
)


def merging_steps(core: Core, group: Group, fresh: Sequence[Snapshot]) -> list[Step]:
    """Merge each earlier statement into a new one that has all its words, in any order.

    Embeddings are no guide here: they put "use tabs" nearer to "use spaces" than to a paraphrase.
    """
    new = sorted(filter(_is_overheard, fresh), key=lambda memory: memory.order)
    earlier = {memory.id: memory for memory in _overheard(core, group)} if new else {}
    content = cache(lambda text: frozenset(terms(text)) - _FRAMING)
    steps = []
    for memory in yielding(new):
        for old in list(earlier.values()):
            if old.order >= memory.order or old.session == memory.session:
                continue
            before, after = content(old.text), content(memory.text)
            is_same = before <= after and len(before) >= max(_SHARED_TERMS_MIN, len(after) / 2)
            if is_same and _agree(old.text, memory.text) and _may_merge(core, old, memory):
                steps.append(merging(earlier.pop(old.id), memory, "it was said again"))
    return steps


def standing_steps(core: Core, fresh: Sequence[Snapshot]) -> list[Step]:
    """For each statement that was just merged away, raise the one that stayed."""
    exchanges: dict[str, list[str]] = {}
    keepers: dict[str, Snapshot] = {}
    for memory in (m for m in fresh if m.is_statement and m.superseded_by):
        state, keeper = core.ledger.state(memory.space, memory.id), _keeper(core, memory)
        if state and state.superseded_as == DUPLICATE and keeper and keeper.is_statement:
            # A prompt that is sent again word for word is a retry, and no second opinion.
            # Nor does a piece of work become a rule by being asked for twice.
            is_retry = memory.unconfirmed and (
                is_request(memory.text) or _prompt(core, memory) == _prompt(core, keeper)
            )
            keepers[keeper.id] = keeper
            exchanges.setdefault(keeper.id, []).extend(
                () if is_retry else (*memory.derived_from, *state.links)
            )
    steps = (statements.repetition_step(core, keepers[id], ids) for id, ids in exchanges.items())
    return [step for step in steps if step]


def _is_overheard(memory: Snapshot) -> bool:
    return memory.is_statement and memory.live and memory.mine and memory.session is not None


def _overheard(core: Core, group: Group) -> list[Snapshot]:
    query = (
        "SELECT m.row FROM members AS d CROSS JOIN memories AS m USING (row)"
        f" WHERE d.name = 'derived_from' AND {group.sql} AND m.kind != 'milestone'"
        " AND m.layer IN (2, 3) AND m.superseded_by IS NULL ORDER BY m.at DESC LIMIT ?"
    )
    return list(filter(_is_overheard, select_snapshots(core, query, *group.values, _COMPARED_MAX)))


def _agree(old: str, new: str) -> bool:
    negated = [not _NEGATIONS.isdisjoint(classifier.tokens(text)) for text in (old, new)]
    if _NUMBER.findall(old) != _NUMBER.findall(new):
        return False
    relation = judge(Claim(old), Claim(new)).relation
    return negated[0] == negated[1] and relation in ("repeats", "unrelated")


def _may_merge(core: Core, old: Snapshot, new: Snapshot) -> bool:
    """Not if someone has kept the older on purpose, or a model has put it in better words."""
    state, source = (
        core.ledger.state(old.space, old.id),
        snapshot_of(core, old.space, old.derived_from[0]),
    )
    if state is None or source is None or old.pinned or state.distinct_from:
        return False
    return old.text in source.text and (old.speaker, old.author) == (new.speaker, new.author)


def _keeper(core: Core, memory: Snapshot) -> Snapshot | None:
    """The live memory at the end of its successors, of which the view holds no cycle."""
    found: Snapshot | None = memory
    while found and found.superseded_by:
        found = snapshot_of(core, found.space, found.superseded_by)
    return found if found and found.live else None


def _prompt(core: Core, statement: Snapshot) -> list[str]:
    """What the person said in its exchange."""
    source = snapshot_of(core, statement.space, statement.derived_from[0])
    return [message.text.strip() for message in messages(source)[:1]] if source else []
