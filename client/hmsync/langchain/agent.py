"""An agent with memory, in one call."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, Protocol

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from hmsync.langchain.middleware import MemoryMiddleware


class _Store(Protocol):
    def langchain(self) -> MemoryMiddleware: ...


def create_memory_agent(
    model: str | BaseChatModel, tools: Sequence[Any] = (), *, memory: _Store, **options: Any
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """`create_agent` with `memory.langchain()` added. It takes the options of both."""
    names = signature(memory.langchain).parameters.keys() & options.keys()
    ours = {name: options.pop(name) for name in names}
    middleware = [memory.langchain(**ours), *options.pop("middleware", ())]
    return create_agent(model, list(tools), middleware=middleware, **options)
