"""Middleware that recalls before each model call and saves what people say.

It adds no node and no state to the graph, so recalled text never lands in a checkpoint, and
what is forgotten in mid-turn is gone from the next call.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langgraph.constants import TAG_NOSTREAM
from msgspec import Meta, Struct

from hmsync.api.application_store import ApplicationStore
from hmsync.api.services.application_context import ApplicationContext
from hmsync.langchain.conversation import Conversation
from hmsync.langchain.identity import Identity
from hmsync.langchain.tools import MemoryTools
from hmsync.model import checks
from hmsync.model.memory import Memory

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class Options(Struct, frozen=True):
    project: checks.Label | None
    space: checks.Label
    budget: Annotated[int, Meta(ge=0, le=1_000_000)]
    save_messages: bool
    lend_model: bool


class _Turn(NamedTuple):
    store: ApplicationStore
    request: Request
    to_extract: list[Memory]


class MemoryMiddleware(AgentMiddleware[Any, Any, Any]):
    """Made by `Store.langchain`. One instance serves any number of users at once."""

    def __init__(
        self,
        store: ApplicationStore,
        namespace: str | None,
        identify: Callable[[Any], object] | None,
        **given: object,
    ) -> None:
        self._identity = identity = Identity(store, namespace, identify)
        self._options = options = checks.parse(given, Options)
        self.tools = MemoryTools(identity, options.project, options.space, options.budget).all()

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        turn = self._begin(request)
        response = handler(turn.request)
        _extract(turn)
        return response

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        turn = await asyncio.to_thread(self._begin, request)
        response = await handler(turn.request)
        if turn.to_extract:
            await asyncio.to_thread(_extract, turn)
        return response

    def _begin(self, request: Request) -> _Turn:
        options, run = self._options, request.runtime.execution_info
        store = self._identity.store_for(request.runtime.context)
        conversation = Conversation(request.state["messages"], run and run.thread_id)
        if recalled := self._recall(store, conversation):
            request = request.override(system_message=_extended(request.system_message, recalled))
        saved = []
        if options.save_messages and conversation.awaits_first_answer:
            saved = conversation.save(store, options.project, options.space)
        return _Turn(store, request, saved if options.lend_model else [])

    def _recall(self, store: ApplicationStore, conversation: Conversation) -> str:
        in_view = {memory.id for memory in conversation.in_view(store)}
        return ApplicationContext(store).before_call(
            "\n".join(conversation.latest()), self._options.project, self._options.budget, in_view
        )


def _extended(system: SystemMessage | None, text: str) -> SystemMessage:
    """The application's prompt stays first and whole, so that providers can still cache it."""
    if system is None:
        return SystemMessage(text)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{text}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": text}]})


def _extract(turn: _Turn) -> None:
    for memory in turn.to_extract:
        turn.store.extract(memory.id, llm=_quietly(turn.request.model))


def _quietly(model: BaseChatModel) -> Callable[[str], str]:
    """The model, with its answers kept out of the stream that the person is watching."""
    return lambda prompt: str(model.invoke(prompt, {"tags": [TAG_NOSTREAM]}).text)
