"""Memory for LangChain agents and LangGraph graphs. Needs the `langchain` extra."""

from hmsync.langchain.agent import create_memory_agent
from hmsync.langchain.items import ItemStore
from hmsync.langchain.middleware import MemoryMiddleware

__all__ = ["ItemStore", "MemoryMiddleware", "create_memory_agent"]
