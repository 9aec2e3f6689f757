"""The calls of `Store` that find memories."""

from datetime import datetime
from typing import Any

from hmsync.api.base import Calls
from hmsync.model.checks import check_count
from hmsync.model.errors import InvalidInput
from hmsync.model.filters import OWNER
from hmsync.model.memory import PERSONAL, Hit, Memory
from hmsync.recall import epochs
from hmsync.recall.blocks import Block
from hmsync.recall.context import BUDGET
from hmsync.recall.epochs import Epoch
from hmsync.recall.service import IndexReport, NamedEntity, Progress

HITS_MAX = 10_000


class RecallCalls(Calls):
    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        reinforce: bool = True,
        similarity_min: float | None = None,
        rerank: bool = False,
        **filters: Any,
    ) -> list[Hit]:
        """The memories that best answer `query`, by its words and its meaning, best first.

        It takes the filters of `list`; a `project` also covers memories that have none. A match
        on a superseded memory gives the one that replaced it. With `reinforce`, being found
        counts as use, and slows the hits' fading. With `rerank`, a second model reads the best
        hits beside the query and orders them better, which takes about 0.2 s.
        """
        check_count("limit", limit, HITS_MAX)
        if similarity_min is not None:
            _check_similarity(similarity_min)
        chosen = self._filters(filters)
        device = self._synced_device()
        query = as_question("query", query)
        hits = device.recall.search(query, chosen, limit, similarity_min, rerank=rerank)
        return device.lifecycle.searched(hits, query, chosen, limit, reinforce)

    def context(
        self,
        prompt: str,
        *,
        project: str | None = None,
        budget: int = BUDGET,
        rerank: bool = False,
        **filters: Any,
    ) -> str:
        """Text to put before `prompt`, within `budget` tokens, or "" if nothing is relevant."""
        return context_block(self, prompt, {"project": project, **filters}, budget, rerank).text

    def related(self, id: str, *, limit: int = 10) -> list[Memory]:
        """Active memories tied to this one by links, entities or meaning, the closest first."""
        check_count("limit", limit, HITS_MAX)
        return [hit.memory for hit in self._synced_device().recall.related(id, self._scope, limit)]

    def entities(self, id: str) -> list[NamedEntity]:
        """The people, tools, files and identifiers that a memory names."""
        return self._synced_device().recall.entities(id, self._scope)

    def set_epoch(
        self,
        name: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        space: str = PERSONAL,
    ) -> Epoch:
        """Name the time from `since` (now) to `until` (open), for questions and filters."""
        core = self._device.core
        return epochs.define(core, self._scope, as_question("name", name), since, until, space)

    def epochs(self) -> list[Epoch]:
        """Oldest first. To remove one, forget its id."""
        with self._synced_device().core.db.read() as connection:
            return epochs.every(connection, self._scope)

    def index(self, *, progress: Progress | None = None, rerank: bool = False) -> IndexReport:
        """Load the model, and return when every memory has its vector.

        `progress` is called with the number done and the total. `rerank` fetches the reranker too.
        """
        report = self._device.recall.index(progress, rerank=rerank)
        # The counts cover every end user, so one of them is not shown these.
        return report if self._scope == OWNER else IndexReport(report.model, 0, 0)

    def index_status(self) -> IndexReport:
        """Which model is in use, and how many memories wait for it."""
        return self._owner_device().recall.report()


def context_block(
    store: Calls, prompt: str, filters: dict[str, Any], budget: int, rerank: bool
) -> Block:
    check_count("budget", budget)
    chosen, prompt = store._filters(filters), as_question("prompt", prompt)
    recall = store._synced_device().recall
    if rerank:
        recall.warm_reranker()
    return recall.context(prompt, chosen, budget, (), rerank=rerank)


def as_question(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"`{name}` is a {type(value).__name__}, not text.", "Pass a string.")
    # A question is not stored, so what is not Unicode in it can simply go.
    return value.encode(errors="replace").decode()


def _check_similarity(value: object) -> None:
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInput("`similarity_min` is not a number from 0 to 1.", "Try 0.3.")
