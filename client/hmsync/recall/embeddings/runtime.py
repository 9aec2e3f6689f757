"""What the embedding model and the reranker share. Importing it loads no library."""

import os
import re
from typing import TYPE_CHECKING, Any

from hmsync.recall.embeddings.model_files import ModelFiles
from hmsync.storage import forking

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

_WORDS_SAMPLED = 60
# English has 0.8 to 1 of its words in the vocabulary whole. Other languages mostly have under 0.6,
# and where they share more, they lack its grammar.
_WHOLE_WORDS_MIN, _WHOLE_WORDS_MIN_WITHOUT_GRAMMAR = 0.65, 0.9
_GRAMMAR = re.compile(
    r"\b(?:the|and|that|this|with|for|from|you|we|our|my|it|to|of|is|are|not|can|does|did|should"
    r"|what|which|why|how|when|where|who|after|but|if|up)\b",
    re.IGNORECASE,
)
# A word by itself, not a part of a path or an identifier.
_WORD = re.compile(r"(?<![\w./\\`-])(?:[^\W\d_]{3,}|[^\W\x00-\u024f]+)(?![\w/\\`(-]|\.\w)")


def knows_words(tokenizer: "CompiledTokenizer", text: str) -> bool:
    """Whether `text` is English, to a model that spells other languages out in pieces."""
    words = _WORD.findall(text)[:_WORDS_SAMPLED]
    with forking.postponed():
        pieces = [tokenizer.encode(word, add_special_tokens=False).ids for word in words]
    whole = sum(len(ids) == 1 and word.isascii() for word, ids in zip(words, pieces, strict=True))
    share = _WHOLE_WORDS_MIN if _GRAMMAR.search(text) else _WHOLE_WORDS_MIN_WITHOUT_GRAMMAR
    return whole >= share * len(words)


def open_model(files: ModelFiles, tokens_max: int) -> tuple[Any, "CompiledTokenizer"]:
    """An ONNX Runtime session in which each run uses one core, and a tokenizer that never pads."""
    # Its telemetry starts on import, unless this is set. The call covers older builds.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(
        str(files.graph), options, providers=["CPUExecutionProvider"]
    )
    tokenizer = Tokenizer.from_file(files.tokenizer)
    tokenizer.padding, tokenizer.truncation = None, Truncation(tokens_max)
    return session, tokenizer.compile()
