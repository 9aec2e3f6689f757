"""The store's embedding model: loaded on first use, and done without while it cannot be had."""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hmsync.model.errors import StorageFailed
from hmsync.recall.meaning import model_files
from hmsync.recall.meaning.errors import ModelUnavailable
from hmsync.settings.recall import DEFAULT_EMBEDDER
from hmsync.storage import local_values
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.recall.meaning.embedder import Embedder

_RETRY_SECONDS = 600
_TOLD = "model problem told"
_log = logging.getLogger(__name__)


class ModelSource:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.name = os.environ.get("HMSYNC_EMBEDDER") or core.settings.recall.embedder
        self.enabled = self.name.lower() != "none"
        self.show_progress = False
        self.downloading = False
        self._embedder: Embedder | None = None
        self._retry_at = 0.0
        self._lock = threading.Lock()

    @property
    def reads_every_script(self) -> bool:
        """The default model is English, and finds any two texts in another script alike."""
        return self.name != DEFAULT_EMBEDDER

    @property
    def loaded(self) -> "Embedder | None":
        return self._embedder if self.enabled else None

    def last_problem(self) -> str | None:
        """Why the model failed when any process last tried it."""
        with self._core.db.read() as connection:
            return local_values.get(connection, _TOLD, str) or None

    def get(self) -> "Embedder | None":
        """The model, or None if it is off or failed a short while ago."""
        if not self.enabled:
            return None
        with self._lock:
            if self._embedder is None and time.monotonic() >= self._retry_at:
                try:
                    self._load(insist=False)
                except ModelUnavailable as problem:
                    self.failed(problem)
            return self._embedder

    def require(self) -> "Embedder":
        """The model, however lately it failed."""
        with self._lock:
            return self._embedder or self._load(insist=True)

    def failed(self, problem: ModelUnavailable) -> None:
        if self.last_problem() != str(problem):
            _log.warning("Search uses keywords only for now. %s", problem)
            self._note(_TOLD, str(problem))
        self._embedder = None
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _load(self, *, insist: bool) -> "Embedder":
        try:
            is_remote = model_files.is_hub_name(self.name)
            folder = self._hub_folder(insist) if is_remote else Path(self.name).expanduser()
            files = model_files.files_in(folder)
            from hmsync.recall.meaning import embedder

            self._embedder = embedder.load(files)
        except (OSError, ImportError) as error:
            raise ModelUnavailable(
                f"The embedding model {self.name} cannot be loaded: {error}.",
                "Put that right, then run `hmsync index`.",
            ) from error
        if self.last_problem():
            self._note(_TOLD, "")
        return self._embedder

    def _hub_folder(self, insist: bool) -> Path:
        """Notes where the model is, since asking the Hub's client takes half a second, and when
        a download failed, so that commands without a network do not each wait for one."""
        found_key, failed_key = f"model folder {self.name}", f"model failed {self.name}"
        with self._core.db.read() as connection:
            noted = local_values.get(connection, found_key, str)
            failure = local_values.get(connection, failed_key, tuple[float, str, str])
        with suppress(ModelUnavailable):
            if noted and model_files.files_in(Path(noted)):
                return Path(noted)
        folder = model_files.cached_folder(self.name)
        if not folder and failure and not insist and 0 <= time.time() - failure[0] < _RETRY_SECONDS:
            raise ModelUnavailable(*failure[1:])
        self.downloading = folder is None
        try:
            folder = folder or model_files.download(self.name, show_progress=self.show_progress)
        except ModelUnavailable as error:
            self._note(failed_key, (time.time(), error.problem, error.next_step))
            raise
        finally:
            self.downloading = False
        self._note(found_key, str(folder))
        return folder

    def _note(self, name: str, value: object) -> None:
        # These notes only save time, so a store that cannot be written does without them.
        with suppress(StorageFailed), self._core.db.write() as connection:
            local_values.put(connection, name, value)
