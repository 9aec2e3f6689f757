"""An agent with memory, in one call."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from hmsync.store import Store

_MEMORY_OPTIONS = signature(Store.langchain).parameters.keys()


def create_memory_agent(
    model: str | BaseChatModel, tools: Sequence[Any] = (), *, memory: Store, **options: Any
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """`create_agent` with `memory.langchain()` added. It takes the options of both."""
    ours = {name: options.pop(name) for name in _MEMORY_OPTIONS & options.keys()}
    middleware = [memory.langchain(**ours), *options.pop("middleware", ())]
    return create_agent(model, list(tools), middleware=middleware, **options)
