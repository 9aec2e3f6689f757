"""What a reviewer should see beside a proposal: the memories that it may be at odds with."""

import re

from hmsync.lifecycle.judge.claims import CLAIM_CHARS_MAX, Claim
from hmsync.lifecycle.judge.verdicts import judge
from hmsync.model.filters import Filters
from hmsync.model.memory import Memory
from hmsync.model.team import Proposal
from hmsync.recall.analysis import terms
from hmsync.recall.service import Recall

_HITS_CONSIDERED = 10
_SHOWN_MAX = 3
_SIMILAR_MIN, _OPPOSED_MIN = 0.4, 0.6  # the share of the shorter text's words that both have
# The judge looks for corrections. A permission corrects no rule, yet is at odds with it.
_FORBIDS = re.compile(
    r"\b(?:never|not|no|cannot|avoid|forbid\w*|prohibit\w*|ban(?:ned)?|disallow\w*|skip\w*"
    r"|optional|without)\b|n['’]t\b",
    re.IGNORECASE,
)


def find(recall: Recall, proposal: Proposal) -> tuple[list[Memory], list[Memory]]:
    """Those that it seems to contradict, and others on the same subject."""
    if not (text := proposal.text[:CLAIM_CHARS_MAX].strip()):
        return [], []
    within = Filters(space=proposal.space, project=proposal.project, with_projectless=True)
    claim, words = Claim(text), set(terms(text))
    contradicted, similar = [], []
    for hit in recall.search(text, within, _HITS_CONSIDERED, load_model=False):
        old = hit.memory
        if proposal.target and old.id == proposal.target.id:
            continue
        old_text = old.text[:CLAIM_CHARS_MAX]
        shared = _shared(words, set(terms(old_text)))
        is_opposed = bool(_FORBIDS.search(text)) != bool(_FORBIDS.search(old_text))
        is_corrected = judge(Claim(old_text), claim).relation in ("replaces", "doubtful")
        if is_corrected or (is_opposed and shared >= _OPPOSED_MIN):
            contradicted.append(old)
        elif shared >= _SIMILAR_MIN:
            similar.append(old)
    return contradicted[:_SHOWN_MAX], similar[:_SHOWN_MAX]


def _shared(words: set[str], others: set[str]) -> float:
    """One word in common is chance."""
    common = len(words & others)
    return common / min(len(words), len(others)) if common > 1 else 0
