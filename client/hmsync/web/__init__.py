"""The HTTP API over `Store`, the page that uses it, and a client for it."""

from hmsync.web.client import Client

__all__ = ["Client"]
