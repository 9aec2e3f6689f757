"""Finds the clauses of a message that are worth keeping by themselves, with no language model."""

import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from hmsync.lifecycle import classifier
from hmsync.lifecycle.clauses import Clause, clauses, without_courtesy
from hmsync.lifecycle.instructions import (
    is_explicit,
    is_request,
    is_standing_order,
    lays_down,
    may_limit_a_task,
    own_words,
)

if TYPE_CHECKING:
    from hmsync.recall.embeddings.embedder import Embedder, Vector

FindingKind = Literal["fact", "preference", "decision", "rule", "lesson"]
# Called only when a clause is worth embedding, so that the model is not loaded for nothing.
EmbedderSource = Callable[[], "Embedder | None"]

FINDINGS_MAX = 12
_DOUBTS_MAX = 2
# A clause that scores this low by its words alone is not rescued by its embedding.
_EMBED_ABOVE = -2.5
# What has the form of an instruction is worth a question even at odds of two to five.
_DOUBTFUL_ORDER_ABOVE = -0.9
_CONFIDENT_CAUSE_ABOVE = 0.9
_CAUSE_WORDS_MIN = 7
_SHORT_MESSAGE_CHARS = 120
_CAUSAL = re.compile(
    r"\b(?:cause[ds]?|causing|because|due to|turn(?:s|ed) out|which is why|came from|so"
    r"|(?:issue|problem|bug|fix|workaround)\W* (?:is|was))\b",
    re.IGNORECASE,
)


class Finding(Struct, frozen=True):
    """An exact part of a source, and the number of the sentence that it is in."""

    text: str
    kind: FindingKind
    place: int
    title: str | None = None
    importance: float | None = None
    confident: bool = True


def extract(
    text: str, reply: str = "", embedder: EmbedderSource = lambda: None, *, doubts: bool = True
) -> list[Finding]:
    """What a person lays down in `text`. An agent's `reply` shows whether it was a correction.

    Without `doubts` it gives only confident findings, which is much quicker.
    """
    context = classifier.context_of(text, reply)
    scored, after_request, own = [], False, own_words(text)
    for clause in clauses(text):
        is_candidate = clause.passage and (doubts or lays_down(clause))
        score, finding = (is_candidate and _scored(clause, text, context, embedder)) or (0, None)
        if finding:
            if clause.text not in own or (after_request and may_limit_a_task(clause.text)):
                finding = replace(finding, confident=False)
            scored.append((score, finding))
        if not (finding and finding.confident):
            after_request = after_request or is_request(clause.text)
    scored.sort(key=lambda pair: (not pair[1].confident, -pair[0]))
    kept: list[Finding] = []
    for _, new in scored:
        is_full = sum(not old.confident for old in kept) >= (_DOUBTS_MAX if doubts else 0)
        overlaps = any(old.text in new.text or new.text in old.text for old in kept)
        is_plain = new.confident or (doubts and is_standing_order(new.text))
        if not overlaps and (is_plain or not is_full):
            kept.append(new)
    return sorted(kept[:FINDINGS_MAX], key=lambda finding: finding.place)


def vetted(pick: Finding, embedder: EmbedderSource) -> Finding:
    """A language model's pick from a conversation. A weak one picks "make the header blue"."""
    is_order = is_request(pick.text) or may_limit_a_task(pick.text)
    stands_alone = any(clause.passage for clause in clauses(pick.text))
    lasts = not is_order or bool(extract(pick.text, embedder=embedder))
    return replace(pick, confident=stands_alone and lasts)


def extract_cause(reply: str, embedder: EmbedderSource = lambda: None) -> list[Finding]:
    """The sentence of an agent's reply that best explains a failure, if any does."""
    weights, best, findings = classifier.weights(), 0.0, []
    for clause in filter(may_be_a_cause, clauses(reply)):
        features = classifier.features(clause.text, weights.vocabulary)
        models, vector = _best_models(clause.text, embedder)
        if (score := models.cause.score(features, vector)) > best:
            best = score
            # A diagnosis that names code often holds only until the agent has changed that code.
            confident = score > _CONFIDENT_CAUSE_ABOVE and classifier.CODE not in features
            findings = [Finding(clause.text, "lesson", clause.place, confident=confident)]
    return findings


def may_be_a_cause(clause: Clause) -> bool:
    is_whole = clause.passage == clause.text and len(clause.text.split()) >= _CAUSE_WORDS_MIN
    return is_whole and bool(_CAUSAL.search(clause.text))


def _scored(
    clause: Clause, message: str, context: set[str], embedder: EmbedderSource
) -> tuple[float, Finding] | None:
    """A clause that may last, and how likely that is."""
    weights = classifier.weights()
    features = classifier.features(clause.text, weights.vocabulary, context)
    rough = weights.words_only
    # Whoever says "always" or "from now on" is at least asked about it.
    explicit = is_explicit(clause)
    if (
        not explicit
        and max(rough.lasts.score(features), rough.general.score(features)) < _EMBED_ABOVE
    ):
        return None
    models, vector = _best_models(clause.text, embedder)
    lasts = models.lasts.score(features, vector)
    general = models.general.score(features, vector) if lays_down(clause) else -math.inf
    if lasts <= 0 and general <= _DOUBTFUL_ORDER_ABOVE and not explicit:
        return None
    kind = max(weights.kinds, key=lambda kind: weights.kinds[kind].score(features))
    is_sure = min(general, general + lasts) > _margin(clause, message, vector)
    confident = is_sure and classifier.PASTED not in context
    passage = without_courtesy(clause.passage or clause.text)
    return max(lasts, general), Finding(
        passage, cast(FindingKind, kind), clause.place, confident=confident
    )


def _margin(clause: Clause, message: str, vector: "Vector | None") -> float:
    """How far above even odds a confident clause must score."""
    is_plain = len(message) <= _SHORT_MESSAGE_CHARS or is_standing_order(clause.text)
    return (-0.2 if is_plain else 0.6) + (0.4 if vector is None else 0)


def _best_models(text: str, source: EmbedderSource) -> "tuple[classifier.Models, Vector | None]":
    weights, embedder = classifier.weights(), source()
    if embedder and embedder.id == weights.embedder:
        return weights.with_embedding, embedder.embed(text)
    return weights.words_only, None
