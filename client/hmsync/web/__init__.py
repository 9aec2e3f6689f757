"""The HTTP API over `Store`, the page that uses it, and a client for it."""

from hmsync.web.client import Client
from hmsync.web.errors import ForeignRequest, ServerFailed, TooLarge, Unauthorized, WrongMethod

__all__ = ["Client", "ForeignRequest", "ServerFailed", "TooLarge", "Unauthorized", "WrongMethod"]
