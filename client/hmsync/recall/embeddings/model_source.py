"""A store's models: each is loaded on first use, and done without while it cannot be had."""

import logging
import os
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from hmsync.model.errors import StorageFailed
from hmsync.recall.embeddings import hub, model_files
from hmsync.recall.embeddings.errors import ModelUnavailable
from hmsync.settings.recall import DEFAULT_EMBEDDER
from hmsync.storage import forking, local_values
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.recall.embeddings.embedder import Embedder

Model = TypeVar("Model")
T = TypeVar("T")

_RETRY_SECONDS = 600
_log = logging.getLogger(__name__)


class Source(ABC, Generic[Model]):
    """`name` is a model on the Hub, a folder, or "none"."""

    _ROLE: str  # What messages and saved notes call it.
    _WITHOUT: str  # What the user is told when it fails.

    def __init__(self, core: Core, name: str) -> None:
        self._core = core
        self.name = name
        self.enabled = name.lower() != "none"
        self.show_progress = False
        self.downloading = False
        self._model: Model | None = None
        self._retry_at = 0.0
        self._lock = threading.Lock()
        self._told = f"{self._ROLE} problem told"
        forking.in_child(self._after_fork)

    @property
    def loaded(self) -> Model | None:
        return self._model if self._is_wanted() else None

    def last_problem(self) -> str | None:
        """Why the model failed when any process last tried it."""
        return self._noted(self._told, str) or None

    def get(self, *, insist: bool = False) -> Model | None:
        """The model, or None if it is off or fails. Without `insist`, a recent failure stands."""
        if not self._is_wanted():
            return None
        with self._lock:
            if self._model is None and (insist or time.monotonic() >= self._retry_at):
                try:
                    self._load(insist=insist)
                except ModelUnavailable as problem:
                    self.failed(problem)
            return self._model

    def require(self) -> Model:
        """The model, however lately it failed."""
        with self._lock:
            return self._model or self._load(insist=True)

    def failed(self, problem: ModelUnavailable) -> None:
        if self.last_problem() != str(problem):
            _log.warning("%s %s", self._WITHOUT, problem)
            self._note(self._told, str(problem))
        self._model = None
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _after_fork(self) -> None:
        """A loaded model works in the child, as it has no threads of its own."""
        self._lock, self.downloading = threading.Lock(), False

    def _is_wanted(self) -> bool:
        return self.enabled

    @abstractmethod
    def _is_complete(self, folder: Path) -> bool: ...

    @abstractmethod
    def _cached_folder(self) -> Path | None: ...

    @abstractmethod
    def _download(self) -> Path: ...

    @abstractmethod
    def _open(self, folder: Path) -> Model: ...

    def _load(self, *, insist: bool) -> Model:
        try:
            is_remote = hub.is_hub_name(self.name)
            folder = self._hub_folder(insist) if is_remote else Path(self.name).expanduser()
            with forking.postponed():
                self._model = model = self._open(folder)
        except (OSError, ImportError) as error:
            raise ModelUnavailable(
                f"The {self._ROLE} {self.name} cannot be loaded: {error}.",
                "Put that right, then run `hmsync memory index`.",
            ) from error
        if self.last_problem():
            self._note(self._told, "")
        return model

    def _hub_folder(self, insist: bool) -> Path:
        """Notes where the model is, since asking the Hub's client takes half a second, and when
        a download failed, so that commands without a network do not each wait for one."""
        found_key, failed_key = f"model folder {self.name}", f"model failed {self.name}"
        noted = self._noted(found_key, str)
        if noted and self._is_complete(Path(noted)):
            return Path(noted)
        failure = self._noted(failed_key, tuple[float, str, str])
        folder = self._cached_folder()
        if not folder and failure and not insist and 0 <= time.time() - failure[0] < _RETRY_SECONDS:
            raise ModelUnavailable(*failure[1:])
        self.downloading = folder is None
        try:
            folder = folder or self._download()
        except ModelUnavailable as error:
            self._note(failed_key, (time.time(), error.problem, error.next_step))
            raise
        finally:
            self.downloading = False
        self._note(found_key, str(folder))
        return folder

    def _noted(self, name: str, shape: type[T]) -> T | None:
        with self._core.db.read() as connection:
            return local_values.get(connection, name, shape)

    def _note(self, name: str, value: object) -> None:
        # These notes only save time, so a store that cannot be written does without them.
        with suppress(StorageFailed), self._core.db.write() as connection:
            local_values.put(connection, name, value)


class ModelSource(Source["Embedder"]):
    """The embedding model."""

    _ROLE = "model"
    _WITHOUT = "Search uses keywords only for now."

    def __init__(self, core: Core) -> None:
        super().__init__(core, os.environ.get("HMSYNC_EMBEDDER") or core.settings.recall.embedder)

    def understands(self, text: str) -> bool:
        """The default model is English, and finds any two texts in another language alike."""
        embedder = self.loaded
        return bool(embedder and (self.name != DEFAULT_EMBEDDER or embedder.knows_words(text)))

    def _is_complete(self, folder: Path) -> bool:
        return model_files.graph_in(folder) is not None

    def _cached_folder(self) -> Path | None:
        return model_files.cached_folder(self.name)

    def _download(self) -> Path:
        return model_files.download(self.name, show_progress=self.show_progress)

    def _open(self, folder: Path) -> "Embedder":
        files = model_files.files_in(folder)
        from hmsync.recall.embeddings import embedder

        return embedder.load(files)
