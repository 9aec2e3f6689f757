"""Review and blame in a company space. Read `proposals.py` first.

A *proposal* is a signed request to add or change a memory. It is no memory, and no agent is shown
it. Its *origin* is the author's personal memory, which their own agents use meanwhile. Its *target*
is the space's memory that it would change. A *decision* accepts, rejects or withdraws it.

`learned.py` proposes what a linked project has learned. `policy.py` requires review and locks
memories, which `tables/restrictions.py` enforces. `log.py` tells who did what. `service.py` is what
the rest of the device calls.
"""
