"""The HTTP API over `Store`, the page that uses it, and a client for it.

A *route* is a typed function, and the *guard* (`access.py`) decides who may call one. Read
`routes.py` first, then `app.py`. The page is in `page/`, and a JavaScript client in `javascript/`.
"""

from hmsync.web.client import Client
from hmsync.web.errors import ForeignRequest, ServerFailed, TooLarge, Unauthorized, WrongMethod

__all__ = ["Client", "ForeignRequest", "ServerFailed", "TooLarge", "Unauthorized", "WrongMethod"]
