"""The numbers that are fitted: `python -m tests.benchmarks.recall_fit` prints them again."""

# For `ranking.features`. They are scaled so that meaning is 0.65, and a good match about 0.5.
RANKING = {
    "meaning": 0.65,
    "words": 0.201,
    "words of a long text": 0.199,
    "answer": 0.082,
    "follow-up": 0.138,
    "conversation's meaning": 0.296,
    "conversation's words": 0.083,
    "speaker": 0.108,
    "date": 0.194,
    "tells when": 0.062,
    "length": 0.027,
    "rambling": -0.036,
    "ends asking": -0.028,
    "impersonal": -0.03,
    "timeless": -0.022,
    "opening": 0.037,
}

# What each point of the reranker's score adds to the score above.
RERANKING = {"reranker": 0.019}

# For `Judge.features`: the log odds that a record is one that the prompt needs, and the odds from
# which it counts as relevant.
RELEVANCE = {
    "constant": -5.11,
    "meaning": 5.68,
    "coverage": 0.55,
    "rare words": 1.38,
    "bar": -2.02,
}
RELEVANCE_RERANKED = {
    "constant": -4.3,
    "meaning": 4.96,
    "coverage": 0.05,
    "rare words": 1.21,
    "reranker": 0.11,
    "bar": -2.19,
}
# For `Judge.need_features`: the log odds that a prompt needs a relevant record, and the odds from
# which that is shown at a session's first prompt and at a later one.
NEED = {
    "constant": -0.32,
    "relevance": 0.38,
    "looks back": 2.21,
    "points at the present": -2.74,
    "known words": -2.74,
    "first bar": -2.67,
    "later bar": -0.53,
}
# Set by hand. The odds of need from which records are shown at length.
DETAIL = {"first": -0.7, "later": 0.5}
# Set by hand. Unless some record is within this of its bar, the reranker is not asked.
DOUBT = 0.5
