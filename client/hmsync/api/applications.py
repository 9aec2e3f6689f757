"""The calls of `Store` for applications: LangChain, and their end users."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

from hmsync.api.base import Calls
from hmsync.model.errors import HmsyncError
from hmsync.model.filters import parse_scope
from hmsync.model.memory import PERSONAL
from hmsync.model.users import User
from hmsync.storage import users

if TYPE_CHECKING:
    from hmsync.langchain import ItemStore, MemoryMiddleware


class ApplicationCalls(Calls):
    @property
    def user(self) -> str | None:
        """The end user whom `for_user` confined this store to."""
        return self._scope.user or None

    def langchain(
        self,
        *,
        namespace: str | None = None,
        identify: Callable[[Any], object] | None = None,
        project: str | None = None,
        space: str = PERSONAL,
        budget: int = 1500,
        save_messages: bool = True,
        lend_model: bool = False,
    ) -> "MemoryMiddleware":
        """Middleware that gives a LangChain agent this memory.

        A run belongs to the `user_id` of its context, or to whom `identify(context)` names.
        With `namespace` or `identify`, a run that names no user is refused. At most `budget`
        tokens go before the model. With `lend_model`, the agent's model extracts facts.
        """
        _require_langchain()
        from hmsync.langchain import MemoryMiddleware

        if namespace is not None:
            self._owned()
        return MemoryMiddleware(
            cast(Any, self),
            namespace,
            identify,
            project=project,
            space=space,
            budget=budget,
            save_messages=save_messages,
            lend_model=lend_model,
        )

    def langgraph(self, *, space: str = PERSONAL) -> "ItemStore":
        """This memory as a LangGraph `BaseStore`."""
        _require_langchain()
        from hmsync.langchain import ItemStore

        return ItemStore(cast(Any, self), space)

    def users(self) -> list[User]:
        """The end users who have memories here."""
        self._owned()
        return users.everyone(self._pulled().core)

    def purge_user(self, name: str, *, namespace: str = "") -> int:
        """Purge all of an end user's memories, on every device and relay. Returns how many."""
        self._owned()
        scope = parse_scope(name, namespace)
        device = self._pulled()
        places = users.memories_of(device.core, scope)
        device.lifecycle.erase(scope)
        if places:
            device.sync.purge(places)
        else:
            device.core.db.scrub()  # as a purge does, for what short-term memory held
        return len(places)


def _require_langchain() -> None:
    if find_spec("langchain") is None:
        raise HmsyncError("LangChain is not installed.", "Run `pip install 'hmsync[langchain]'`.")
