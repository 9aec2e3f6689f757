"""The one way in for hmsync's own faces, where a `Store`'s public calls are not enough."""

from collections.abc import Collection
from typing import Any

from hmsync.api.agents import write_briefing
from hmsync.api.base import Calls
from hmsync.api.device import Device
from hmsync.model.checks import check_count
from hmsync.model.errors import InvalidInput
from hmsync.model.filters import Scope
from hmsync.model.memory import Hit, Memory
from hmsync.recall import briefing
from hmsync.recall.blocks import Block
from hmsync.recall.context import BUDGET
from hmsync.recall.projects import full_name
from hmsync.storage.core import Core

HITS_MAX = 10_000


class Inside:
    """None of this is public, so unlike `Store` it may change in any version."""

    def __init__(self, store: Calls) -> None:
        self._store = store

    @property
    def scope(self) -> Scope:
        return self._store._scope

    @property
    def device(self) -> Device:
        """Refused for a store that is confined to one end user."""
        return self._store._owned()

    @property
    def core(self) -> Core:
        return self.device.core

    def pulled(self) -> Device:
        """The device, with what others have written if that is quick. Keep to `scope` in it."""
        return self._store._pulled()

    def get(self, id: str) -> Memory:
        """As `Store.get`, without waiting for a relay, so it may be used in a transaction."""
        return self._store._memory(self.core.reader.find(id, self.scope))

    def matching(self, *, limit: int | None = None, **filters: Any) -> list[Memory]:
        """As `Store.list`, likewise."""
        return self.core.reader.matching(self._store._filters(filters), limit)

    def count(self, **filters: Any) -> int:
        """As `Store.count`, likewise."""
        return self.core.reader.count(self._store._filters(filters))

    def full_name(self, project: str) -> str:
        """The project that a short name stands for."""
        self._store._filters({"project": project})
        return full_name(self.core, project, self.scope)

    def context(
        self,
        prompt: str,
        *,
        budget: int = BUDGET,
        exclude: Collection[str] = (),
        exclude_session: str | None = None,
        **filters: Any,
    ) -> Block:
        """`Store.context`, with the ids that it shows. As `exclude`, they are not shown again."""
        check_count("budget", budget)
        chosen = self._store._filters(filters)
        return self.pulled().recall.context(
            as_question("prompt", prompt), chosen, budget, frozenset(exclude), exclude_session
        )

    def related(self, id: str, limit: int = 10) -> list[Hit]:
        """`Store.related`, with what ties each."""
        check_count("limit", limit, HITS_MAX)
        return self.pulled().recall.related(id, self.scope, limit)

    def brief(self, project: str | None, budget: int) -> Block:
        """`Store.brief`, with the ids that it shows."""
        return write_briefing(self.pulled().core, briefing.Request(project, self.scope, budget))

    def warm(self, *, show_progress: bool = False) -> None:
        """Load the model and the index now. A first download can show a bar on standard error."""
        self.device.recall.model.show_progress = show_progress
        self.device.recall.warm()

    def keywords_only(self) -> None:
        """From now on, do without the model in this process. Stored vectors are kept."""
        self.device.recall.model.enabled = False


def as_question(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"`{name}` is a {type(value).__name__}, not text.", "Pass a string.")
    # A question is not stored, so what is not Unicode in it can simply go.
    return value.encode(errors="replace").decode()
