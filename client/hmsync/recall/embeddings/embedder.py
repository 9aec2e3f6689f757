"""Runs a sentence embedding model. Importing this module loads NumPy."""

from collections import deque
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hmsync.recall.embeddings.errors import ModelUnavailable
from hmsync.recall.embeddings.model_files import ModelFiles
from hmsync.recall.embeddings.runtime import knows_words, open_model
from hmsync.storage import forking

Vector = NDArray[np.float32]

_TOKENS_MAX = 256
_RECENT_MAX = 128
_NEXT_STEP = "Delete the model's folder or choose another model, then run `hmsync memory index`."
_UNRELATED = (
    "The invoice is due on Friday.",
    "how do glaciers form",
    "Her cat sleeps on the piano.",
    "compile error in the parser",
    "Add salt and simmer gently.",
)


class Embedder:
    """Safe to call from many threads at once, each of which then uses one core."""

    def __init__(self, files: ModelFiles) -> None:
        try:
            self._session, self._tokenizer = open_model(files, _TOKENS_MAX)
        except Exception as error:  # Neither library has a base class for its errors.
            problem = f"The embedding model at {files.graph} does not load: {error}"
            raise ModelUnavailable(problem.rstrip(". \n") + ".", _NEXT_STEP) from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._recent: deque[tuple[str, Vector]] = deque(maxlen=_RECENT_MAX)
        self.width = len(self.embed("a"))
        self.id = f"{files.fingerprint}/{self.width}"
        self.floor = self._floor()

    def embed(self, text: str) -> Vector:
        """A unit vector.

        Texts go one at a time. Batches are no quicker on a CPU, and a quantised model would give
        a text another vector in each batch.
        """
        with forking.postponed():  # both libraries hold locks of their own
            return self._embed(text)

    def _embed(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        try:
            (output,) = self._session.run([self._output], {n: given[n] for n in self._inputs})
        except Exception as error:
            problem = f"The embedding model failed to run ({type(error).__name__})."
            raise ModelUnavailable(problem, _NEXT_STEP) from error
        pooled: Vector = np.atleast_2d(output[0]).mean(axis=0, dtype=np.float32)
        pooled /= max(float(np.linalg.norm(pooled)), 1e-9)
        self._recent.append((text, pooled))
        return pooled

    def knows_words(self, text: str) -> bool:
        return knows_words(self._tokenizer, text)

    def pack(self, passage: str) -> bytes:
        """The vector as it is stored. A prompt is often saved just after it was searched for."""
        known = dict(self._recent.copy()).get(passage)
        return quantise(self.embed(passage) if known is None else known)

    def _floor(self) -> float:
        """The cosine that this model gives unrelated texts: about 0 for some, 0.7 for others."""
        vectors = np.array([self.embed(text) for text in _UNRELATED])
        cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
        return float(np.clip(np.round(cosines.mean(), 1), 0, 0.9))


def quantise(vector: Vector) -> bytes:
    """int8, scaled to use the whole range."""
    scale = 127 / max(float(np.abs(vector).max()), 1e-9)
    return bytes(np.round(vector * scale).astype(np.int8).tobytes())


@lru_cache(maxsize=2)
def load(files: ModelFiles) -> Embedder:
    """One copy serves every store in the process."""
    return Embedder(files)
