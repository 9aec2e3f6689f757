"""The calls of `Store` that hand it to a framework, which is imported only then."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

from hmsync.api.application_store import ApplicationStore
from hmsync.api.base import Calls
from hmsync.model.errors import HmsyncError
from hmsync.model.memory import PERSONAL

if TYPE_CHECKING:
    from hmsync.langchain import ItemStore, MemoryMiddleware


class IntegrationCalls(Calls):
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
            self._owner_device()
        return MemoryMiddleware(
            cast(ApplicationStore, self),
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

        return ItemStore(cast(ApplicationStore, self), space)


def _require_langchain() -> None:
    if find_spec("langchain") is None:
        raise HmsyncError("LangChain is not installed.", "Run `pip install 'hmsync[langchain]'`.")
