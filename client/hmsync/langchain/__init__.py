"""Memory for LangChain agents and LangGraph graphs. Needs the `langchain` extra.

The *middleware* recalls before each model call and saves what people say; read `middleware.py`
first. A run's *identity* is the end user whose memory it reaches. An *item* is a LangGraph record.
`Store` hands these out, so they import only the part of it that they use, `ApplicationStore`.
"""

from hmsync.langchain.agent import create_memory_agent
from hmsync.langchain.items import ItemStore
from hmsync.langchain.middleware import MemoryMiddleware

__all__ = ["ItemStore", "MemoryMiddleware", "create_memory_agent"]
