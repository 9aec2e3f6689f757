"""Decides what to do about pairs of look-alike memories: merge, retire, ask, or leave alone."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from hmsync.lifecycle.judge.claims import Claim
from hmsync.lifecycle.judge.verdicts import UNRELATED, Verdict, judge
from hmsync.lifecycle.reports import PolicyValue
from hmsync.lifecycle.sleep.snapshots import Snapshot
from hmsync.lifecycle.sleep.steps import Patch, Step, retiring, step_on
from hmsync.model.edits import Fields, Members
from hmsync.model.kinds import Layer
from hmsync.model.times import MICROS_PER_DAY

DUPLICATE = "duplicate"
DOUBTS_PER_MEMORY_MAX = 2
# This many notes that differ only in a number, written together, are data and not corrections.
SERIES_LENGTH_MIN = 5
_CLAIMS_KEPT = 500
_SERIES_GAP = 60_000_000
_HAPPENINGS = ("error", "task", "milestone")
_MACHINES = ("assistant", "ai", "tool", "system")
_STANDING = ("rule", "convention", "decision")


class Question(NamedTuple):
    old: Snapshot
    new: Snapshot
    reason: str


def is_comparable(memory: Snapshot) -> bool:
    """Exchanges and milestones are history, which stays as it was however often it repeats."""
    lasting = memory.layer in (Layer.EPISODIC, Layer.SEMANTIC)
    return memory.live and lasting and memory.kind not in ("exchange", "milestone")


def merging(loser: Snapshot, keeper: Snapshot, reason: str) -> Step:
    patches = retiring(loser.id, keeper.id, keeper.at, DUPLICATE)
    return step_on(loser, "merged", reason, *patches, other=keeper.id, relies_on=keeper)


class Reconciler:
    """Is shown pairs in the order of their newer member, and collects steps and questions."""

    def __init__(
        self,
        policies: Mapping[str, PolicyValue],
        now: int,
        told_apart: Collection[tuple[str, str]],
        second_opinion: Callable[[str, str], bool | None],
    ) -> None:
        self._policies = policies
        self._now = now
        self._told_apart = told_apart
        # Memories that someone has chosen to keep. A copy merges into one, and never the reverse.
        self._kept = {id for pair in told_apart for id in pair}
        self._second_opinion = second_opinion
        # Each claim that is kept lengthens the garbage collector's pauses, which stall writers.
        self._read = lru_cache(maxsize=_CLAIMS_KEPT)(Claim)
        self._keepers: dict[str, Snapshot] = {}
        self._retired: set[str] = set()
        self._corrected: dict[str, Snapshot] = {}
        self._questions: dict[str, list[Question]] = {}
        self.steps: list[Step] = []

    def claim(self, memory: Snapshot) -> Claim:
        return self._read(memory.text)

    def is_retired(self, memory: Snapshot) -> bool:
        return memory.id in self._retired

    def questions(self) -> list[Question]:
        return [
            question
            for asked in self._questions.values()
            for question in asked
            if not (self.is_retired(question.old) or self.is_retired(question.new))
        ]

    def consider(self, old: Snapshot, new: Snapshot, series_length: int) -> None:
        while old.id in self._keepers:
            old = self._keepers[old.id]
        if old.id == new.id or self.is_retired(old) or self.is_retired(new):
            return
        verdict = self._verdict(old, new)
        if verdict == UNRELATED or not self._may_be_related(old, new):
            return
        if verdict.relation == "repeats":
            self._merge(old, new)
        elif self._policies["sleep.corrections"] == "off" or old.unconfirmed:
            return
        elif new.unconfirmed:
            if verdict.relation == "replaces" and self.claim(new).signals_change:
                self._ask(Question(old, new, f"{verdict.reason}, but it was only said in passing"))
        else:
            in_series = series_length >= SERIES_LENGTH_MIN and new.at - old.at < _SERIES_GAP
            if self.claim(new).signals_change or not in_series:
                self._correct(old, new, verdict)

    def _may_be_related(self, old: Snapshot, new: Snapshot) -> bool:
        if old.parent != new.parent or old.id in new.derived_from or new.id in old.derived_from:
            return False
        if (old.id, new.id) in self._told_apart or (new.id, old.id) in self._told_apart:
            return False
        if old.kind != new.kind and (old.kind in _HAPPENINGS or new.kind in _HAPPENINGS):
            return False
        personal = self.claim(old).is_personal or self.claim(new).is_personal
        return not personal or (old.speaker, old.author) == (new.speaker, new.author)

    def _verdict(self, old: Snapshot, new: Snapshot) -> Verdict:
        verdict = judge(self.claim(old), self.claim(new))
        if verdict.relation == "repeats":
            happens = old.kind in _HAPPENINGS or self.claim(old).is_event
            happened_again = happens and abs(new.at - old.at) > MICROS_PER_DAY / 2
            return UNRELATED if happened_again else verdict
        return UNRELATED if old.kind in _HAPPENINGS else verdict

    def _merge(self, old: Snapshot, new: Snapshot) -> None:
        if not self._policies["sleep.merge"] or old.valid_until != new.valid_until:
            return
        loser, keeper = sorted((old, new), key=self._claim_to_stay)
        if loser.id in self._kept:
            return
        if obstacle := self._obstacle(loser, keeper):
            if not loser.unconfirmed:
                self._ask(Question(loser, keeper, f"it says the same, but {obstacle}"))
            return
        step = merging(loser, keeper, "it says the same")
        gain, loss = _inheritance(loser, keeper)
        self._keepers[loser.id] = keeper
        self._retire(replace(step, patches=step.patches + gain, undo=step.undo + loss))

    def _correct(self, old: Snapshot, new: Snapshot, verdict: Verdict) -> None:
        obstacle = self._obstacle(old, new) or self._reason_to_wait(old, new)
        if verdict.relation == "doubtful" and not obstacle:
            opinion = self._second_opinion(old.text, new.text)
            if opinion is False:
                return
            verdict = Verdict("replaces", "the language model judged it so") if opinion else verdict
        if verdict.relation == "doubtful":
            self._ask(Question(old, new, verdict.reason))
        elif obstacle:
            self._ask(Question(old, new, f"{verdict.reason}, but {obstacle}"))
        else:
            self._corrected.setdefault(new.id, old)
            patches = retiring(old.id, new.id, new.at, None)
            self._retire(
                step_on(old, "superseded", verdict.reason, *patches, other=new.id, relies_on=new)
            )

    def _obstacle(self, leaving: Snapshot, staying: Snapshot) -> str | None:
        if not leaving.mine:
            return "the other is someone else's"
        if leaving.in_conflict or staying.in_conflict:
            return "one of them is in conflict"
        if leaving.has_children:
            return "the other has memories under it"
        if leaving.own_title and staying.own_title and leaving.own_title != staying.own_title:
            return "their titles differ"
        return None

    def _reason_to_wait(self, old: Snapshot, new: Snapshot) -> str | None:
        if self._policies["sleep.corrections"] == "suggest":
            return "the policy is to suggest"
        if old.pinned:
            return "the other is pinned"
        first = self._corrected.get(new.id)
        if first and judge(self.claim(first), self.claim(old)) == UNRELATED:
            return "it fits another memory better"
        if new.valid_until is not None:
            return "it has an end date"
        if (new.speaker or "").lower() in _MACHINES and new.speaker != old.speaker:
            return "an assistant said it"
        if new.derived_from and not (old.derived_from or self.claim(new).signals_change):
            return "it was only said in passing"
        if old.tags and new.tags and not set(old.tags) & set(new.tags):
            return "their tags differ"
        same_time = old.order[:2] == new.order[:2] and not self.claim(new).signals_change
        if same_time or max(new.at, new.created_at) > self._now + MICROS_PER_DAY:
            return "their times leave the order unclear"
        return None

    def _retire(self, step: Step) -> None:
        self._retired.add(step.memory)
        self.steps.append(step)

    def _ask(self, question: Question) -> None:
        asked = self._questions.setdefault(question.new.id, [])
        if len(asked) < DOUBTS_PER_MEMORY_MAX and question not in asked:
            asked.append(question)

    def _claim_to_stay(self, memory: Snapshot) -> tuple[object, ...]:
        """Of two duplicates the greater stays, on every device."""
        chosen = (memory.pinned, memory.id in self._kept, not memory.unconfirmed)
        return (
            *chosen,
            not memory.derived_from,
            memory.kind in _STANDING,
            memory.layer,
            memory.order,
        )


def _inheritance(loser: Snapshot, keeper: Snapshot) -> tuple[tuple[Patch, ...], tuple[Patch, ...]]:
    """What the keeper takes from its duplicate, and how to give that back.

    An echo that was lifted from an exchange adds nothing.
    """
    tags = tuple(tag for tag in loser.tags if tag not in keeper.tags)
    members: Members = {"tags": tags} if tags else {}
    gained: Fields = {}
    lost: Fields = {}
    if loser.importance > keeper.importance:
        gained["importance"], lost["importance"] = loser.importance, keeper.importance
    if loser.own_title and not keeper.own_title:
        gained["title"], lost["title"] = loser.own_title, None
    if loser.derived_from or not keeper.mine or not (members or gained):
        return (), ()
    keeper.tags += tags
    keeper.importance = max(keeper.importance, loser.importance)
    keeper.own_title = keeper.own_title or loser.own_title
    return (Patch(keeper.id, gained, added=members),), (Patch(keeper.id, lost, removed=members),)
