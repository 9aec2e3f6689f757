"""Runs the reranker's graph. Importing this module loads NumPy."""

from functools import lru_cache

import numpy as np

from hmsync.recall.embeddings.errors import ModelUnavailable
from hmsync.recall.embeddings.model_files import ModelFiles
from hmsync.recall.embeddings.runtime import knows_words, open_model
from hmsync.storage import forking

_TOKENS_MAX = 256  # Of the question and the passage together.
_NEXT_STEP = "Run `hmsync memory index` to build it again."


class CrossEncoder:
    """Safe to call from many threads at once, each of which then uses one core."""

    def __init__(self, files: ModelFiles) -> None:
        try:
            self._session, self._tokenizer = open_model(files, _TOKENS_MAX)
        except Exception as error:  # Neither library has a base class for its errors.
            problem = f"The reranker at {files.graph} does not load ({type(error).__name__})."
            raise ModelUnavailable(problem, _NEXT_STEP) from error

    def knows_words(self, text: str) -> bool:
        return knows_words(self._tokenizer, text)

    def score(self, question: str, passage: str) -> float:
        """A logit: about -11 for an unrelated passage, and above 0 for one that plainly answers."""
        with forking.postponed():
            return self._score(question, passage)

    def _score(self, question: str, passage: str) -> float:
        pair = self._tokenizer.encode((question, passage))
        given = {
            "input_ids": np.array([pair.ids], np.int64),
            "token_type_ids": np.array([pair.type_ids], np.int64),
        }
        try:
            return float(self._session.run(None, given)[0].item())
        except Exception as error:
            problem = f"The reranker failed to run ({type(error).__name__})."
            raise ModelUnavailable(problem, _NEXT_STEP) from error


@lru_cache(maxsize=1)
def load(files: ModelFiles) -> CrossEncoder:
    """One copy serves every store in the process."""
    return CrossEncoder(files)
