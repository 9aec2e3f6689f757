"""What happens when a host reports an event.

`entry.py` is the hook's own process. It passes the event to the background process, or failing
that to `cold.py`. Either one parses it into a *call* (`events.py`, `observations.py`) and gives
that to `handler.py`, which records it and returns the context to add. What cannot be recorded yet
waits in the *spool*. Read `handler.py` first.
"""
