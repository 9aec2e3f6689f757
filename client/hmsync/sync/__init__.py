"""Keeps a device's spaces the same as on its other devices, through relays that cannot read them.

A *space* has a *roster* (signed *records* of who belongs) and *entries* (signed headers over
encrypted *chunks*). An entry *counts* if the roster allows it, and is otherwise *held*. A *replica*
is this device's copy of one space. docs/protocol.md defines these exactly.

Read `service.py` first. From there, `scheduling/` decides when to sync, `session/` talks to one
relay, `receiving/` takes in its replies, and `log/` writes this device's own entries and records.
`spaces/` joins, leaves and changes members. Only `tables/` has SQL for the `sync_*` tables.
"""
