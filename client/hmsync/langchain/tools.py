"""The five tools that the model gets. None has an argument that says whose memory it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import Field

from hmsync.api.application_store import ApplicationStore
from hmsync.api.services.application_context import ApplicationContext
from hmsync.langchain.conversation import SOURCE, Conversation, key_for
from hmsync.langchain.identity import Identity
from hmsync.model.errors import HmsyncError
from hmsync.model.redaction import redact, without_private

_ANSWER_TOKENS_MIN = 1_000  # an application that injects nothing still wants tools that answer
_CHANGES_LISTED = 20

Runtime = ToolRuntime[Any, Any]
Kind = Literal["fact", "preference", "decision", "lesson", "rule", "task", "person", "note"]


class MemoryTools:
    """Each method's docstring is what the model reads."""

    def __init__(self, identity: Identity, project: str | None, space: str, budget: int) -> None:
        self._identity = identity
        self._project = project
        self._space = space
        self._budget = max(budget, _ANSWER_TOKENS_MIN)

    def all(self) -> list[BaseTool]:
        methods = (self.add_memory, self.search_memory, self.sleep, self.wake_summary, self.forget)
        return [StructuredTool.from_function(method, handle_tool_error=True) for method in methods]

    def add_memory(
        self,
        runtime: Runtime,
        text: Annotated[str, "One statement that will make sense on its own."],
        kind: Kind = "fact",
        replaces: Annotated[str | None, "The id of a memory that this one corrects."] = None,
    ) -> str:
        """Remember something for later conversations with this user."""
        with self._store(runtime) as store:
            text = redact(without_private(text))
            old = store.get(replaces) if replaces else None
            memory = store.add(
                text,
                kind=kind,
                project=self._project,
                space=self._space,
                source=SOURCE,
                key=key_for("statement", self._project, text),
            )
            if memory.status != "active":
                store.restore(memory.id)
            if old and old.id != memory.id:
                store.supersede(old.id, memory.id)
            return f"Remembered as {memory.short_id}."

    def search_memory(
        self, runtime: Runtime, query: str, limit: Annotated[int, Field(ge=1, le=50)] = 5
    ) -> str:
        """Search what is remembered from this user's conversations. Each result has an id."""
        with self._store(runtime) as store:
            in_view = {memory.id for memory in _conversation(runtime).in_view(store)}
            hits = store.search(query, limit=limit + len(in_view), project=self._project)
        found = [hit.memory for hit in hits if hit.memory.id not in in_view]
        block = ApplicationContext(store).search_block(found[:limit], self._budget)
        return block or "No memory matches."

    def sleep(self, runtime: Runtime, mode: Literal["light", "deep"] = "deep") -> str:
        """Tidy this user's memory: draw out facts, merge repeats, retire what was corrected."""
        with self._store(runtime) as store:
            return ApplicationContext(store).sleep(mode)

    def wake_summary(self, runtime: Runtime) -> str:
        """Say what sleep changed lately in this user's memory, and what it was unsure of."""
        with self._store(runtime) as store:
            block = ApplicationContext(store).wake_block(self._budget, changes=_CHANGES_LISTED)
        return block or "Sleep has changed nothing lately."

    def forget(self, runtime: Runtime, id: Annotated[str, "As shown before the memory."]) -> str:
        """Forget one memory, and what was drawn from it, when the user asks for that."""
        with self._store(runtime) as store:
            memory = store.forget(id)
            # "Forget that I live in Oslo" would otherwise go on saying where.
            conversation = _conversation(runtime)
            for message in conversation.in_view(store):
                if message.text in conversation.latest():
                    store.forget(message.id)
        if sources := ", ".join(memory.derived_from):
            return f"Forgot {memory.short_id}. It came from {sources}, which may say the same."
        return f"Forgot {memory.short_id}."

    @contextmanager
    def _store(self, runtime: Runtime) -> Iterator[ApplicationStore]:
        """The run's memory. What goes wrong inside it goes back to the model, to try again."""
        store = self._identity.store_for(runtime.context)
        try:
            yield store
        except HmsyncError as error:
            raise ToolException(error.problem) from error


def _conversation(runtime: Runtime) -> Conversation:
    thread = runtime.config.get("configurable", {}).get("thread_id")
    return Conversation(runtime.state["messages"], thread)
