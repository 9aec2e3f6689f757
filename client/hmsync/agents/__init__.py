"""Memory for coding agents: hooks, the background process, MCP and the installers.

A *host* is a program that runs an agent. It runs a *hook* at each *event* of a *session*. A *turn*
is a prompt with all that the agent did in answer; *capture* stores it as an *exchange*. A
*checkpoint* keeps what was learned in the latest exchanges, and writes the *handoff*, which tells
the next session where the work stands. Read `hooks/handler.py` first, then `capture.py`.
"""
