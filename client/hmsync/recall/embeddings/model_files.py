"""Finds an embedding model's files, in a folder or on the Hugging Face Hub."""

import os
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from hmsync.recall.embeddings import hub
from hmsync.recall.embeddings.errors import ModelUnavailable

_TOKENIZER = "tokenizer.json"
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_SAMPLE_BYTES = 64 * 1024
_SAMPLES = 16


class ModelFiles(NamedTuple):
    graph: Path
    tokenizer: Path
    fingerprint: str


def graph_in(folder: Path) -> Path | None:
    """The folder's ONNX file, if it has one and a tokenizer."""
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    return graph if (folder / _TOKENIZER).is_file() else None


def files_in(folder: Path) -> ModelFiles:
    graph = graph_in(folder)
    if graph is None:
        raise ModelUnavailable(
            f"{folder} is not a folder with {_TOKENIZER} and an ONNX model ({_GRAPHS[1]}).",
            "Set HMSYNC_EMBEDDER to such a folder, to a model's name, or to `none`.",
        )
    return ModelFiles(graph, folder / _TOKENIZER, fingerprint(graph))


def cached_folder(name: str) -> Path | None:
    """Where the Hub's cache has the model, if it has all of it. Uses no network."""
    tokenizer = hub.cached(name, _TOKENIZER)
    return tokenizer.parent if tokenizer and graph_in(tokenizer.parent) else None


def download(name: str, *, show_progress: bool) -> Path:
    advice = (
        "Check the network and that the model has an ONNX file, or set HMSYNC_EMBEDDER to a "
        "folder. Then run `hmsync memory index`."
    )

    def fetch(file: str) -> Path | None:
        return hub.download(name, file, advice, show_progress=show_progress)

    if (tokenizer := fetch(_TOKENIZER)) and any(map(fetch, _GRAPHS)):
        return tokenizer.parent
    raise ModelUnavailable(
        f"The model {name} has no ONNX file, or no {_TOKENIZER}.",
        "Choose one that has, or export it and set HMSYNC_EMBEDDER to the folder.",
    )


def fingerprint(graph: Path) -> str:
    """Samples tell models apart as well as the whole would, which may be a gigabyte."""
    with graph.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        digest = blake2b(size.to_bytes(8), digest_size=8)
        for sample in range(_SAMPLES):
            file.seek(size * sample // _SAMPLES)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
