"""The background process, which keeps a store open and its models loaded, and its thin client.

A *request* is one caller's question, answered at once. A *job* is slow work on a thread of its
own. Read `client.py` first, which describes the protocol, then `process.py`.
"""
