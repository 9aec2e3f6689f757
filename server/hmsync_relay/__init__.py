"""The relay: keeps signed, encrypted entries for the members of each space, and can read none.

Read `relay.py` first. A request's uploads are *admitted* (`admission.py`) and stored
(`writing.py`), and then it is answered with a *page* of each log (`reading.py`). A *node* is one
relay process; several can share a PostgreSQL database. docs/protocol.md defines the other terms.
"""
