"""The relay over HTTP and WebSocket. Read `middleware.py` first, and then `handlers.py`.

A *listener* is one device's socket, and a *turn* is a device's right to be served next.
"""
