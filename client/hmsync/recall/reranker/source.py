"""The store's reranker: fetched and built once, loaded on first use, and optional throughout."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from hmsync.recall.embeddings import hub
from hmsync.recall.embeddings.errors import ModelUnavailable
from hmsync.recall.embeddings.model_files import ModelFiles, fingerprint
from hmsync.recall.embeddings.model_source import ModelSource, Source
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.recall.reranker.cross_encoder import CrossEncoder

_FILES = _CONFIG, _TOKENIZER, _WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
_GRAPH_VERSION = 1  # Raise it when `graph.py` changes what it builds.
_CHOOSE = "Set HMSYNC_RERANKER to a BERT cross-encoder's name or folder, or to `none`."


class RerankerSource(Source["CrossEncoder"]):
    _ROLE = "reranker"
    _WITHOUT = "Search does without the reranker for now."

    def __init__(self, core: Core, embedder: ModelSource) -> None:
        super().__init__(core, os.environ.get("HMSYNC_RERANKER") or core.settings.recall.reranker)
        self._embedder = embedder

    def get(self, *, insist: bool = False) -> "CrossEncoder | None":
        """Does not wait for another thread that is fetching it."""
        return None if self.downloading and not insist else super().get(insist=insist)

    def _is_wanted(self) -> bool:
        return self.enabled and self._embedder.enabled  # Keywords only means no model at all.

    def _is_complete(self, folder: Path) -> bool:
        return all((folder / file).is_file() for file in _FILES)

    def _cached_folder(self) -> Path | None:
        weights = hub.cached(self.name, _WEIGHTS)
        return weights.parent if weights and self._is_complete(weights.parent) else None

    def _download(self) -> Path:
        advice = (
            "Check the network, or set HMSYNC_RERANKER to a folder. Then run `hmsync memory index`."
        )
        for file in _FILES:
            path = hub.download(self.name, file, advice, show_progress=self.show_progress)
            if path is None:
                raise ModelUnavailable(f"The model {self.name} has no {file}.", _CHOOSE)
        assert path
        return path.parent

    def _open(self, folder: Path) -> "CrossEncoder":
        from hmsync.recall.reranker import cross_encoder

        if not self._is_complete(folder):
            raise ModelUnavailable(f"{folder} is not a folder with {', '.join(_FILES)}.", _CHOOSE)
        name = f"{fingerprint(folder / _WEIGHTS)}-{_GRAPH_VERSION}.onnx"
        noted = self._noted(f"reranker graph {name}", str)
        graph = Path(noted) if noted and Path(noted).is_file() else _built(folder, name)
        if str(graph) != noted:
            self._note(f"reranker graph {name}", str(graph))
        try:
            return cross_encoder.load(ModelFiles(graph, folder / _TOKENIZER, name))
        except ModelUnavailable:
            graph.unlink(missing_ok=True)  # It may be damaged, and the next try builds another.
            raise


def _built(folder: Path, name: str) -> Path:
    """The graph for the weights in `folder`. Of several processes, one builds and the rest wait."""
    from filelock import FileLock

    path = hub.assets_folder("reranker") / name
    with FileLock(path.with_suffix(".lock")):
        if not path.is_file():
            from safetensors import SafetensorError

            from hmsync.recall.reranker import graph

            try:
                content = graph.build(folder / _CONFIG, folder / _WEIGHTS)
            except (ValueError, KeyError, TypeError, SafetensorError) as error:
                problem = f"No reranker can be built from {folder}: {error}."
                raise ModelUnavailable(problem, _CHOOSE) from error
            unfinished = path.with_suffix(".part")
            unfinished.write_bytes(content)
            unfinished.replace(path)
    return path
