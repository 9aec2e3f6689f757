"""The judge's answer for a pair of notes."""

from typing import Literal, NamedTuple

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.claims import Claim, Clause
from hmsync.lifecycle.judge.rules import RULES, displaced_and_subject
from hmsync.lifecycle.judge.slots import differences, is_additive, is_value
from hmsync.lifecycle.judge.words import stem

# Later clauses of a long note are asides more often than claims.
CLAUSES_MAX = 4
_SCOPES = frozenset(map(stem, lexicon.SCOPES))


class Verdict(NamedTuple):
    relation: Literal["repeats", "replaces", "doubtful", "unrelated"]
    reason: str = ""


UNRELATED = Verdict("unrelated")


def judge(old: Claim, new: Claim) -> Verdict:
    """How `new` bears on `old`. "replaces" is said only when a rule leaves no other reading."""
    if old.wording == new.wording:
        return Verdict("repeats", "it says the same")
    if not (old.clauses and new.settled) or new.adds or (old.is_event and not new.corrects):
        return UNRELATED
    reason = _overturned(old, new)
    if reason and old.settled and not old.is_compound:
        return Verdict("replaces", reason)
    if reason:
        return Verdict("doubtful", "it may replace only part of the older one")
    return _doubt(old, new)


def _overturned(old: Claim, new: Claim) -> str | None:
    if new.is_event and not new.signals_change:
        return None
    claims = [_standing(clause) for clause in old.clauses[:CLAUSES_MAX] if not clause.is_reason]
    for clause in new.clauses[:CLAUSES_MAX]:
        if clause.is_reason or _keeps(new, clause, old):
            continue
        signalled = new.signals_change and (clause is new.clauses[0] or not new.is_compound)
        for claim in claims:
            for rule in RULES:
                if reason := rule(claim, clause, signalled):
                    return reason
    return _new_cause(old, new)


def _keeps(new: Claim, clause: Clause, old: Claim) -> bool:
    """Whether another clause carries on what this one drops: "port 81 and port 80"."""
    values = {w.stem for part in old.clauses for w in part.words if w.role in ("name", "amount")}
    dropped = (values - clause.terms) or (old.terms - clause.terms)
    return bool(dropped) and any(
        other is not clause
        and not other.is_reason
        and other.terms >= dropped
        and not other.has("not", "ended", "removal", "change")
        for other in new.clauses
    )


def _standing(clause: Clause) -> Clause:
    """A clause without what it says was replaced: "switched from npm to pnpm" claims pnpm."""
    if not clause.has("change", "instead") or clause.has("removal"):
        return clause
    displaced, _ = displaced_and_subject(clause)
    if any(word.text in ("over", "than") for word in clause.words) or not displaced:
        return clause
    words = tuple(word for word in clause.words if word not in displaced)
    return Clause(words, frozenset(word.stem for word in words if word.says_something), False)


def _new_cause(old: Claim, new: Claim) -> str | None:
    """ "It fails because of X", then "Turns out it fails because of Y"."""
    causes = [next((c for c in claim.clauses if c.is_reason), None) for claim in (old, new)]
    if not new.corrects or causes[0] is None or causes[1] is None:
        return None
    same_effect = old.clauses[0].terms == new.clauses[0].terms
    if same_effect and not causes[0].terms <= _standing(causes[1]).terms:
        return "it corrects the cause"
    return None


def _doubt(old: Claim, new: Claim) -> Verdict:
    shared = old.terms & new.terms
    if not shared or ((old.terms - shared) & _SCOPES and (new.terms - shared) & _SCOPES):
        return UNRELATED
    if old.terms == new.terms:
        return Verdict("doubtful", "it uses the same words, and may repeat the older one")
    enough = max(min(2, len(old.terms) - 1), min(len(old.terms), len(new.terms)) / 2)
    if new.signals_change and len(shared) >= enough:
        return Verdict("doubtful", "it tells of a change to the same thing")
    if new.clauses and not new.is_event and _differ_in_value(old.clauses[0], new.clauses[0]):
        return Verdict("doubtful", "it says something else of the same thing")
    return UNRELATED


def _differ_in_value(old: Clause, new: Clause) -> bool:
    gone, came = differences(old, new), differences(new, old)
    if not gone or len(came) != 1 or len(gone) > 2 or old.denies or new.denies:
        return False
    alike = [slot for slot in gone if slot.role == came[0].role and not is_additive(slot)]
    return bool(alike) and all(map(is_value, [*gone, *came]))
