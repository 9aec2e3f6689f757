"""The parts of an open device, put together."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from hmsync.lifecycle.newer import newer_versions
from hmsync.lifecycle.ranking import ranking_policy
from hmsync.lifecycle.service import Lifecycle
from hmsync.recall.service import Recall
from hmsync.storage.core import Core
from hmsync.sync.service import Sync

if TYPE_CHECKING:
    from hmsync.sync.job import JobSync


class Device:
    def __init__(self, core: Core) -> None:
        self.core = core
        self.recall = Recall(core, partial(ranking_policy, core), partial(newer_versions, core))
        # It receives nothing until it is asked to, by when every index is in place.
        self.job = self._job_sync()
        self.sync = self.job or Sync(core, self._embed_if_loaded)
        self.lifecycle = Lifecycle(core, self.recall, self.sync.is_current)
        # These run in reverse: what lifecycle writes on closing is still sent.
        self._closing = ExitStack()
        for close in (core.db.close, self.recall.close, self.sync.close, self.lifecycle.close):
            self._closing.callback(close)
        if self.job:
            with self._closing as opened:  # closed again if the key is refused
                self.job.start()
                self._closing = opened.pop_all()

    def close(self) -> None:
        self._closing.close()

    def _job_sync(self) -> "JobSync | None":
        if self.core.access_key is None:
            return None
        from hmsync.sync.job import JobSync

        return JobSync(self.core, self._embed_if_loaded, self.core.access_key)

    def _embed_if_loaded(self, rows: Sequence[int]) -> None:
        if self.recall.model.loaded:
            self.recall.embed(rows)
