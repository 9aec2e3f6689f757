"""The MCP server: the tools through which an agent reads and writes memory.

A *tool* is a method of `daily.py`, `history.py` or `curation.py`, and its docstring is what the
model reads. A *workspace* is the store, with the project and folder that the agent is in. The
background process runs most calls, since it holds the models (`calls.py`). Read `server.py` first.
"""
