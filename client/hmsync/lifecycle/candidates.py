"""The older memories that a new one may be meant to replace."""

from hmsync.lifecycle.judge.claims import CLAIM_CHARS_MAX, Claim
from hmsync.lifecycle.judge.verdicts import UNRELATED, judge
from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import Memory
from hmsync.recall.analysis import terms
from hmsync.recall.service import Recall

CANDIDATES_MAX = 5
_HITS_CONSIDERED = 20
# Of the shorter text's words. Less than this is a chance meeting.
_SHARED_MIN = 0.25
_HISTORY = ("exchange", "milestone")
_RANKS = {"replaces": 0, "repeats": 1, "doubtful": 2, "unrelated": 3}


def find(recall: Recall, scope: Scope, new: Memory) -> list[Memory]:
    """Those that the judge suspects come first. The others keep the search's order."""
    if new.kind in _HISTORY or new.status != "active":
        return []
    filters = Filters(space=new.space, project=new.project or "", layer=(2, 3, 4, 5), scope=scope)
    hits = recall.search(new.text[:CLAIM_CHARS_MAX], filters, _HITS_CONSIDERED, load_model=False)
    claim, words = Claim(new.text), _words(new)
    ranked = []
    for old in (hit.memory for hit in hits):
        if old.id in (new.id, new.parent, *new.derived_from) or old.kind in _HISTORY:
            continue
        verdict, old_words = judge(Claim(old.text), claim), _words(old)
        enough = max(1, _SHARED_MIN * min(len(words), len(old_words)))
        if verdict != UNRELATED or len(words & old_words) >= enough:
            ranked.append((_RANKS[verdict.relation], old))
    return [old for _, old in sorted(ranked, key=lambda pair: pair[0])][:CANDIDATES_MAX]


def _words(memory: Memory) -> set[str]:
    return set(terms(memory.text[:CLAIM_CHARS_MAX]))
