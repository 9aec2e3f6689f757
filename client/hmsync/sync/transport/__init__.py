"""The real threads, clock, HTTP and WebSocket. Read `runtime.py` first."""
