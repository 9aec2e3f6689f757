"""Describes a pair of notes in numbers, for the fitted model. None of them names a topic.

`was` is the older note's clause, and `now` the newer one's that is most like it. Words that only
`was` has are *gone*, and those that only `now` has have *come*.
"""

from collections.abc import Sequence
from itertools import pairwise

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.claims import Claim, Clause, is_event
from hmsync.lifecycle.judge.contrasts import are_contrasting
from hmsync.lifecycle.judge.displacement import displaced_and_subject
from hmsync.lifecycle.judge.grammar import (
    TIMES,
    changed_thing,
    content,
    missing,
    parts_of,
    sorts_in,
)
from hmsync.lifecycle.judge.words import SCOPES, Word, stem

Features = dict[str, float]

_ADDITIVE = frozenset(map(stem, lexicon.ADDITIVE))
_VALUES = ("name", "amount")
_UNSPOKEN = ("filler", "a", "now")
_COMBINED = (
    *("amount_changes", "amounts_differ", "name_changes", "family_changes", "time_changes"),
    *("values_alike", "values_unlike", "contrast", "denial_differs", "old_value_dismissed"),
    *("copula", "passive", "active", "preference", "indefinite", "definite"),
    *("verb_takes_many", "verb_takes_one", "subject_is_singular"),
)


def describe(old: Claim, new: Claim) -> Features:
    """Both must have a clause."""
    was = old.clauses[0]
    now = _counterpart(was, new)
    simple = _overlap(was, now, new) | _subject(was, now, new) | _verb(was, now, new)
    simple |= _values(was, now) | _shape(was, now) | _change(was, now, new)
    return simple | _combinations(simple)


def _counterpart(was: Clause, new: Claim) -> Clause:
    """The clause that shares most with `was`, and the next too if that is where the value is."""
    distances = [(len(missing(was.words, each.words)), each.is_reason) for each in new.clauses]
    now, *later = new.clauses[distances.index(min(distances)) :]
    wanted = sorts_in(missing(was.words, now.words)) - sorts_in(now.words) - {"word"}
    if later and wanted & sorts_in(later[0].words):
        return Clause.of([*now.words, *later[0].words])
    return now


def _overlap(was: Clause, now: Clause, new: Claim) -> Features:
    gone, came = missing(was.words, new.words), missing(now.words, was.words)
    return {
        "shared": len(content(was.words)) - len(gone),
        "gone": sum(word.says_something for word in gone),
        "come": len(came),
        "scopes_differ": _has_scope(gone) + _has_scope(came),
    }


def _subject(was: Clause, now: Clause, new: Claim) -> Features:
    subject = content(parts_of(was).subject)
    lost, added = missing(subject, new.words), missing(parts_of(now).subject, was.words)
    return {
        "subject_mostly_kept": 2 * len(lost) < max(1, len(subject)),
        "subject_words_come": len(added),
        "subjects_differ": bool(lost and added),
        "subject_head_kept": not missing(subject[-1:], new.words),
        "subject_is_singular": any(word.text in lexicon.SINGULAR for word in was.words),
        "no_subject": not subject,
    }


def _verb(was: Clause, now: Clause, new: Claim) -> Features:
    _, verb, rest = parts_of(was)
    main, roles = content(verb), {word.role for word in verb}
    is_copula = "be" in roles and not main
    return {
        "verbs_differ": bool(missing(main, new.words) and missing(parts_of(now).verb, was.words)),
        "copula": is_copula,
        "definite": is_copula and was.words[0].role == "filler" and "prep" not in roles,
        "indefinite": _has(rest[:1], "a"),
        "passive": "be" in roles and bool(main),
        "active": bool(main) and roles.isdisjoint(("be", "prep")),
        "verb_takes_many": any(word.stem in _ADDITIVE for word in main),
        "verb_takes_one": "_".join(word.text for word in verb[-2:]) in lexicon.EXCLUSIVE,
        "preference": any(word.stem in ("prefer", "want") for word in was.words),
        "denial_differs": was.denies != now.denies,
    }


def _values(was: Clause, now: Clause) -> Features:
    gone, came = missing(was.words, now.words), missing(now.words, was.words)
    rest, last = parts_of(was).rest, was.words[-1]
    stated = missing(rest, now.words)
    common = sorts_in(stated) & sorts_in(came)
    measures = [sorts_in(side) - {"name", "word"} for side in (gone, came)]
    families = [{w.sort for w in side if w.role == "name" and w.sort} for side in (gone, came)]
    return {
        "amount_changes": bool(common - {"name", "word", *TIMES}),
        "amounts_differ": _has(stated, "amount") and _has(came, "amount"),
        "time_changes": bool(common & {*TIMES, "date", "clock"}),
        "name_changes": _has(gone, "name") and _has(came, "name"),
        "name_on_one_side": _has(gone, "name") != _has(came, "name"),
        "family_changes": bool(families[0] & families[1]),
        "measures_differ": bool(gone and came and any(measures)) and not measures[0] & measures[1],
        "values_alike": bool(stated and came) and _main_sort(stated) == _main_sort(came),
        "values_unlike": bool(stated and came) and _main_sort(stated) != _main_sort(came),
        "only_values_go": bool(gone) and not _has(gone, "word"),
        "only_values_come": bool(came) and not _has(came, "word"),
        "a_value_stays": any(word.role in _VALUES and word not in gone for word in rest),
        "an_amount_stays": any(w.role == "amount" and w not in gone for w in was.words),
        "last_amount_stays": last.role == "amount" and last not in gone,
        "contrast": _contrast(was, now) and was.denies == now.denies,
    }


def _shape(was: Clause, now: Clause) -> Features:
    """A *swap* is one sentence with one stretch after its verb exchanged for another."""
    gone, came = missing(was.words, now.words), missing(now.words, was.words)
    one, other = _spoken(was.words), _spoken(now.words)
    start = _agreeing(one, other)
    end = _agreeing(one[start:][::-1], other[start:][::-1])
    out, into = one[start : len(one) - end], other[start : len(other) - end]
    is_swap = bool(start and content(out) and content(into)) and out[0] in parts_of(was).rest
    is_swap = is_swap and not _has([*out, *into], "prep", "be", "not", "ended")
    marks = [False, *(word in gone for word in one if word.text != "of")]
    return {
        "swap": is_swap,
        "swap_at_end": is_swap and not end,
        "swap_after_preposition": is_swap and one[start - 1].role == "prep",
        "same_frame": _stems(one, gone) == _stems(other, came),
        "starts_differ": content(one)[:1] == gone[:1] and content(other)[:1] == came[:1],
        "ends_differ": was.words[-1] in gone and now.words[-1] in came,
        "runs_gone": sum(mark and not before for before, mark in pairwise(marks)),
        "old_says_more": _phrases(was) > _phrases(now) + now.has("instead"),
    }


def _change(was: Clause, now: Clause, new: Claim) -> Features:
    displaced = [word for clause in new.clauses for word in displaced_and_subject(clause)[0]]
    others = [c for c in new.clauses if c.words != now.words[: len(c.words)]]
    gone = missing(was.words, now.words)
    about_gone = [c for c in others if len(missing(gone, c.words[:3])) < len(gone)]
    return {
        "says_now": any(clause.has("now") for clause in new.clauses) and not was.has("now"),
        "says_change": now.has("change"),
        "says_change_to": now.has("change") and any(w.text in ("to", "into") for w in now.words),
        "says_removal": now.has("removal"),
        "announces": new.announces_change,
        "new_is_event": new.is_event,
        "other_clause_changes": any(clause.signals_change for clause in others),
        "other_clause_names_old": any(_meets(clause.words, was) for clause in others),
        "old_value_elsewhere": bool(about_gone),
        "old_value_dismissed": any(map(_dismisses, about_gone)),
        "displaced_known": _meets(displaced, was),
        "displaced_unknown": len(missing(displaced, was.words)),
        "changed_thing_unknown": len(missing(changed_thing(now), was.words)),
    }


def _combinations(simple: Features) -> Features:
    """What differs counts for more where the subject is the same, and by the kind of verb."""
    apart = simple["subjects_differ"] or simple["changed_thing_unknown"]
    kept = not apart and simple["subject_mostly_kept"] and simple["subject_words_come"] < 2
    narrower = simple["subjects_differ"] or simple["scopes_differ"] or simple["old_says_more"]
    conditions: Features = {
        "swap": simple["swap"],
        "same_subject": kept and not simple["verbs_differ"],
        "signalled": kept
        and any(simple[name] for name in ("says_now", "says_change_to", "announces")),
        "same_topic": not narrower and simple["shared"] > 1,
    }
    return conditions | {
        f"{condition}+{name}": holds and simple[name]
        for condition, holds in conditions.items()
        for name in _COMBINED
    }


def _dismisses(clause: Clause) -> bool:
    """As in "Dropped Sass", "Sass was slow" and "Sass is out", of which a bare "is" is left."""
    is_over = clause.has("removal", "ended") or clause.words[-1].role == "be" or is_event(clause)
    return is_over or any(word.text in ("kept", "history", "stale") for word in clause.words)


def _contrast(was: Clause, now: Clause) -> bool:
    """A preposition counts only at the end, where "on" and "off" are states."""
    one, other = (
        {word.text for word in clause.words if word.role != "prep"} | {clause.words[-1].text}
        for clause in (was, now)
    )
    return any(are_contrasting(a, b) for a in one - other for b in other - one)


def _main_sort(words: Sequence[Word]) -> str:
    sorts = sorts_in(words)
    return "measure" if sorts - {"name", "word"} else "name" if "name" in sorts else "word"


def _has(words: Sequence[Word], *roles: str) -> bool:
    return any(word.role in roles for word in words)


def _has_scope(words: Sequence[Word]) -> bool:
    return any(word.stem in SCOPES for word in words)


def _meets(words: Sequence[Word], clause: Clause) -> bool:
    return len(missing(words, clause.words)) < len(content(words))


def _phrases(clause: Clause) -> int:
    return sum(word.role == "prep" and word.text != "of" for word in clause.words[:-1])


def _spoken(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.role not in _UNSPOKEN and word.text != "new"]


def _stems(words: Sequence[Word], left_out: Sequence[Word]) -> list[str]:
    return [word.stem for word in words if word not in left_out]


def _agreeing(one: Sequence[Word], other: Sequence[Word]) -> int:
    """For how many words the two run alike."""
    alike = [a.stem == b.stem for a, b in zip(one, other, strict=False)]
    return [*alike, False].index(False)
