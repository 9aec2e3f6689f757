"""The formats and rules that devices and relays share. Nothing here decrypts, or does I/O.

Read `records.py` first. A *record* says who belongs to a space, the *roster* is all of them, and
the *membership* is what they add up to. A *cut* is a record that can take rights away, and
`resolution.py` orders those that race. An *entry* (`entries.py`) signs encrypted *chunks*.
`messages.py` has the requests and replies, and docs/protocol.md the whole specification.
"""
