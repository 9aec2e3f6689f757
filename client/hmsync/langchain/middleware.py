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

from hmsync.api.inside import Inside, as_question
from hmsync.langchain.conversation import Conversation
from hmsync.langchain.identity import Identity
from hmsync.langchain.tools import MemoryTools
from hmsync.langchain.waking import wake_block
from hmsync.model import checks
from hmsync.model.filters import Filters
from hmsync.model.memory import Memory
from hmsync.recall.blocks import estimate_tokens
from hmsync.store import Store

_WAKE_SHARE_OF_BUDGET = 1 / 3

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class Options(Struct, frozen=True):
    project: checks.Label | None
    space: checks.Label
    budget: Annotated[int, Meta(ge=0, le=1_000_000)]
    save_messages: bool
    lend_model: bool


class _Turn(NamedTuple):
    store: Store
    request: Request
    to_extract: list[Memory]


class MemoryMiddleware(AgentMiddleware[Any, Any, Any]):
    """Made by `Store.langchain`. One instance serves any number of users at once."""

    def __init__(
        self,
        store: Store,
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

    def _recall(self, store: Store, conversation: Conversation) -> str:
        inside, budget = Inside(store), self._options.budget
        recall = inside.pulled().recall
        prompt = as_question("prompt", "\n".join(conversation.latest()))
        recall.expect(prompt, inside.scope)
        wake = wake_block(store, int(budget * _WAKE_SHARE_OF_BUDGET))
        block = recall.context(
            prompt,
            Filters(project=self._options.project, scope=inside.scope),
            budget=budget - estimate_tokens(wake + "\n\n") if wake else budget,
            exclude={memory.id for memory in conversation.in_view(store)},
            exclude_session=None,
        )
        return "\n\n".join(filter(None, [block.text, wake]))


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
