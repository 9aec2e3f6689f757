"""Opens a model's graph and tokenizer. Importing this module loads neither library."""

import os
from typing import TYPE_CHECKING, Any

from hmsync.recall.meaning.model_files import ModelFiles

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer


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
