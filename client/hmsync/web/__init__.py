"""The local HTTP API and the page built on it."""
