"""The judge's answer for a pair of notes."""

from itertools import pairwise
from typing import Literal, NamedTuple

from hmsync.lifecycle.judge import model
from hmsync.lifecycle.judge.claims import Claim, Clause
from hmsync.lifecycle.judge.displacement import UNMENTIONED_MAX, displaced_and_subject
from hmsync.lifecycle.judge.features import describe
from hmsync.lifecycle.judge.rules import RULES
from hmsync.lifecycle.judge.slots import differences, is_additive, is_value
from hmsync.lifecycle.judge.words import SCOPES

# Later clauses of a long note are asides more often than claims.
CLAUSES_MAX = 4
_BARE_WORDS_MAX = 3
_DOUBTED_FROM = 0.35


class Verdict(NamedTuple):
    relation: Literal["repeats", "replaces", "doubtful", "unrelated"]
    reason: str = ""


UNRELATED = Verdict("unrelated")


def judge(old: Claim, new: Claim) -> Verdict:
    """How `new` bears on `old`: by the rules, and where they are not sure, by the fitted model."""
    verdict = by_rules(old, new)
    if verdict.relation in ("repeats", "replaces") or not is_open(old, new):
        return verdict
    features = describe(old, new)
    probability = model.probability(features) if model.has_evidence(features) else 0
    is_whole = not (model.leaves_something(features) or tells_another_thing(old, new))
    if is_whole and probability >= model.fitted().sure:
        return Verdict("replaces", "it reads as a later state of the same thing")
    if verdict == UNRELATED and probability >= _DOUBTED_FROM:
        return Verdict("doubtful", "it may be a later state of the same thing")
    return verdict


def is_open(old: Claim, new: Claim) -> bool:
    """Whether the model may decide. It cannot overrule what shows that both notes still hold."""
    if old.terms.isdisjoint(new.terms) or not _overlap(old, new, True):
        return False
    if not (old.clauses and new.clauses and old.is_definite and new.is_definite) or old.is_chatter:
        return False
    if new.adds or old.is_compound or new.looks_back or (old.is_event and not new.corrects):
        return False
    return not (new.may_be_routine or _of_a_person(old, new) or _carries_on(old, new))


def tells_another_thing(old: Claim, new: Claim) -> bool:
    """As in "served as WebP", then "served from the CDN", with no word of a change."""
    was, now = (
        {word.stem: after.text for word, after in pairwise(claim.words) if after.role == "prep"}
        for claim in (old, new)
    )
    return not new.signals_change and any(was[stem] != now[stem] for stem in was.keys() & now)


def _carries_on(old: Claim, new: Claim) -> bool:
    """Whether the new note holds the old one's value too: "on 81 and 80", "Sam" for "Samantha"."""
    if old.clauses[0].denies and new.clauses[0].denies:
        return True  # One prohibition does not lift another.
    for part in new.clauses[1:]:
        is_bare = len(part.words) <= _BARE_WORDS_MAX and not part.has("be", "not")
        if is_bare and part.terms and part.terms <= old.terms and not part.signals_change:
            return True
    gone, came = _own_names(old, new), _own_names(new, old)
    return any(one.startswith(other) or other.startswith(one) for one in gone for other in came)


def _own_names(claim: Claim, other: Claim) -> list[str]:
    names = [w.text for w in claim.words if w.role == "name" and w.stem not in other.terms]
    return [name for name in names if name.isalpha() and len(name) > 2]


def by_rules(old: Claim, new: Claim) -> Verdict:
    """Says "replaces" only when a rule leaves no other reading."""
    if old.wording == new.wording:
        return Verdict("repeats", "it says the same")
    if not (old.clauses and new.is_definite) or new.adds:
        return UNRELATED
    if verdict := _of_a_person(old, new):
        return verdict
    if not _overlap(old, new, new.signals_change) or (old.is_event and not new.corrects):
        return UNRELATED
    reason = _overturned(old, new)
    if reason and new.may_be_routine:
        return Verdict("doubtful", "it may have stopped for good")
    if reason and old.is_definite and not old.is_compound:
        return Verdict("replaces", reason)
    if reason:
        return Verdict("doubtful", "it may replace only part of the older one")
    return _doubt(old, new)


def could_bear_on(old_size: int, new_size: int, shared: int, signals_change: bool) -> bool:
    """A quick test on the numbers of terms, which most pairs fail."""
    if shared > 1 and shared >= new_size - 2:
        return True
    if signals_change:
        return old_size - shared <= max(UNMENTIONED_MAX if shared > 1 else 3, shared)
    return old_size - shared <= max(2, shared) and new_size - shared <= 2 + 3 * shared


def _of_a_person(old: Claim, new: Claim) -> Verdict | None:
    """As in "I live in Oslo", then "I moved to Bergen", which share no word."""
    if not (old.is_definite and (was := old.attribute) and (now := new.attribute)):
        return None
    if (
        (was.who, was.name) != (now.who, now.name)
        or was.value in now.value
        or now.value in was.value
    ):
        return None
    is_sure = was.is_whole and now.is_whole and was.is_sure and now.is_sure
    return Verdict("replaces" if is_sure else "doubtful", f"it names another {now.name}")


def _overlap(old: Claim | Clause, new: Claim | Clause, signals_change: bool) -> bool:
    return could_bear_on(len(old.terms), len(new.terms), len(old.terms & new.terms), signals_change)


def _overturned(old: Claim, new: Claim) -> str | None:
    if new.is_event and not new.signals_change:
        return None
    claims = [_standing(clause) for clause in old.clauses[:CLAUSES_MAX] if not clause.is_reason]
    for clause in new.clauses[:CLAUSES_MAX]:
        if clause.is_reason or _keeps(new, clause, old):
            continue
        signalled = _is_signalled(new, clause, old)
        if not (signalled or new.is_one_sentence):
            continue
        for claim in claims:
            for rule in RULES if _overlap(claim, clause, True) else ():
                if reason := rule(claim, clause, signalled):
                    return reason
    return _new_cause(old, new)


def _is_signalled(new: Claim, clause: Clause, old: Claim) -> bool:
    """Whether a clause tells of a change, itself or by a remark such as "; Mocha is gone"."""
    return (
        new.announces_change
        or clause.signals_change
        or any(other.signals_change and other.terms <= old.terms for other in new.clauses)
    )


def _keeps(new: Claim, clause: Clause, old: Claim) -> bool:
    """Whether another clause carries on what this one drops: "port 81 and port 80"."""
    values = {w.stem for part in old.clauses for w in part.words if w.role in ("name", "amount")}
    dropped = (values - clause.terms) or (old.terms - clause.terms)
    if new.corrects or not dropped:
        return False
    return any(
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
    return Clause.of([word for word in clause.words if word not in displaced])


def _new_cause(old: Claim, new: Claim) -> str | None:
    """As in "It fails because of X", then "Turns out it fails because of Y"."""
    causes = [next((c for c in claim.clauses if c.is_reason), None) for claim in (old, new)]
    if not new.corrects or causes[0] is None or causes[1] is None:
        return None
    same_effect = old.clauses[0].terms == new.clauses[0].terms
    if same_effect and not causes[0].terms <= _standing(causes[1]).terms:
        return "it corrects the cause"
    return None


def _doubt(old: Claim, new: Claim) -> Verdict:
    shared = old.terms & new.terms
    if not (shared and old.is_definite) or (
        (old.terms - shared) & SCOPES and (new.terms - shared) & SCOPES
    ):
        return UNRELATED
    if old.terms == new.terms:
        return Verdict("doubtful", "it uses the same words, and may repeat the older one")
    enough = max(min(2, len(old.terms) - 1), min(len(old.terms), len(new.terms)) / 2)
    changes = [part.terms for part in new.clauses if new.announces_change or part.signals_change]
    if len(shared) >= enough and any(3 * len(terms & shared) >= len(terms) for terms in changes):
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
