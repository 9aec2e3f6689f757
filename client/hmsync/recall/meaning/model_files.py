"""Finds an embedding model's files, in a folder or on the Hugging Face Hub."""

import logging
import os
import re
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from hmsync.recall.meaning.errors import ModelUnavailable
from hmsync.settings.recall import DEFAULT_EMBEDDER

_TOKENIZER = "tokenizer.json"
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# Devices share vectors only if their files are the same.
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_SAMPLE_BYTES = 64 * 1024
_SAMPLES = 16


class ModelFiles(NamedTuple):
    graph: Path
    tokenizer: Path
    fingerprint: str


def is_hub_name(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name)) and not Path(name).is_dir()


def files_in(folder: Path) -> ModelFiles:
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    if graph is None or not (folder / _TOKENIZER).is_file():
        raise ModelUnavailable(
            f"{folder} is not a folder with {_TOKENIZER} and an ONNX model ({_GRAPHS[1]}).",
            "Set HMSYNC_EMBEDDER to such a folder, to a model's name, or to `none`.",
        )
    return ModelFiles(graph, folder / _TOKENIZER, _fingerprint(graph))


def cached_folder(name: str) -> Path | None:
    """Where the Hub's cache has the model, if it has all of it. Uses no network."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read on import, which is here.
    from huggingface_hub import try_to_load_from_cache

    def cached(file: str) -> Path | None:
        path = try_to_load_from_cache(name, file, revision=_revision(name))
        return Path(path) if isinstance(path, str) else None

    tokenizer = cached(_TOKENIZER)
    return tokenizer.parent if tokenizer and any(map(cached, _GRAPHS)) else None


def download(name: str, *, show_progress: bool) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *args: object, **options: object) -> None:
            options |= {"disable": not show_progress, "desc": f"Downloading {name}", "leave": False}
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]

    def fetch(file: str) -> Path:
        return Path(hf_hub_download(name, file, revision=_revision(name), tqdm_class=Bar))

    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.CRITICAL)  # It prints each retry, and a library must print nothing.
    try:
        folder = fetch(_TOKENIZER).parent
        for graph in _GRAPHS:
            try:
                fetch(graph)
                return folder
            except RemoteEntryNotFoundError:
                continue
    except Exception as error:  # The Hub's client passes on whatever its transport raises.
        raise ModelUnavailable(
            f"The embedding model {name} could not be downloaded ({type(error).__name__}).",
            "Check the network and that the model has an ONNX file, or set HMSYNC_EMBEDDER to a "
            "folder. Then run `hmsync index`.",
        ) from error
    finally:
        hub_log.setLevel(level)
    raise ModelUnavailable(
        f"The model {name} has no ONNX file.",
        "Choose one that has, or export it and set HMSYNC_EMBEDDER to the folder.",
    )


def _revision(name: str) -> str | None:
    return _DEFAULT_REVISION if name == DEFAULT_EMBEDDER else None


def _fingerprint(graph: Path) -> str:
    """Samples tell models apart as well as the whole would, which may be a gigabyte."""
    with graph.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        digest = blake2b(size.to_bytes(8), digest_size=8)
        for sample in range(_SAMPLES):
            file.seek(size * sample // _SAMPLES)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
