"""Keeps a device's spaces the same as on its other devices, through relays that cannot read them.

A *space* has a *roster* (signed *records* of who belongs) and *entries* (signed headers over
encrypted *chunks*). An entry *counts* if the roster allows it, and is otherwise *held*. A *replica*
is this device's copy of one space, and a *link* is its state with one relay. A *payload* is what a
chunk says once it is decrypted. docs/protocol.md defines the formats exactly.

Read `service.py` first. From there, `scheduling/` decides when to sync, `session/` talks to one
relay, `receiving/` takes in its replies, and `log/` writes this device's own entries and records.
`spaces/` joins, leaves and changes members, `pairing/` invites by spoken words, `team/` reviews
proposals, and `folder/` stands in for a relay. Only `tables/` has SQL for the `sync_*` tables.
"""
