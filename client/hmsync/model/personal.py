"""What shows that a memory, or a part of a quote, is not for a team."""

import re
from typing import Literal

from hmsync.model.exchanges import HANDOFF_TAG
from hmsync.model.redaction import redact, without_private
from hmsync.model.state import State
from hmsync.model.statements import UNCONFIRMED_TAG
from hmsync.model.team import PERSONAL_TAGS

Sign = Literal["conversation", "private text", "tag", "preference", "credential", "first person"]

# Only for English. "I think we should use Postgres" is about the work, and `sed -i` is an option.
_FIRST_PERSON = re.compile(
    r"(?<![\w/.`-])(?:"
    r"I(?= |['’])(?! (?:think|want|decided|chose|suggest|found|tried|noticed)\b)"
    r"|i(?:['’]\w| (?:am|was|have|can|need|(?:\w+ )?(?:prefer|like|love|hate|dislike|rather))\b)"
    r"|(?i:me|my|mine|myself|personally|user (?:prefers|likes|dislikes))(?![\w/-])"
    r")"
)
_CLAUSE_END = re.compile(r"(?<=[.,;!?])\s+|\s+(?=[(—–]|- |(?:because|since|cause)\b)", re.I)
_STEM = re.compile(r"\b\w{4}")


def signs_of(memory: State) -> set[Sign]:
    said = "\n".join([memory.title or "", memory.text, *memory.tags])
    whole = f"{said}\n{memory.meta}"
    found: dict[Sign, object] = {
        "conversation": memory.kind == "exchange"
        or {HANDOFF_TAG, UNCONFIRMED_TAG} & {*memory.tags},
        "private text": without_private(whole) != whole,
        "tag": PERSONAL_TAGS.intersection(memory.tags),
        "preference": memory.kind == "preference",
        "credential": redact(whole) != whole,
        "first person": _FIRST_PERSON.search(said),
    }
    return {sign for sign, is_there in found.items() if is_there}


def without_asides(quote: str, statement: str) -> str:
    """The clauses of a quote that bear on the statement, and say nothing of the speaker."""
    stems = set(_STEM.findall(statement.casefold()))

    def bears(clause: str) -> bool:
        return not stems.isdisjoint(_STEM.findall(clause.casefold()))

    def is_aside(clause: str) -> bool:
        # A word by itself, as in "No, never", may carry the meaning.
        return bool(_FIRST_PERSON.search(clause)) or (" " in clause and not bears(clause))

    clauses = _CLAUSE_END.split(redact(without_private(quote)))
    kept = ["…" if is_aside(clause) else clause for clause in clauses]
    return re.sub(r"…(?: …)+", "…", " ".join(kept)) if any(map(bears, kept)) else ""
