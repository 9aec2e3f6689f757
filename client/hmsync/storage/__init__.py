"""The encrypted database of one device. Read `ledger.py` first.

- An **edit** is one immutable change to one memory. The edits are the truth.
- A memory's **state** is what its edits add up to (`fold.py`).
- The **view** is the tables that queries read. It is materialised from states (`view.py`), and
  higher layers add **indexes** to it.
- The **ledger** stores edits, and updates the view in the same transaction.
- An edit is **waiting** until sync has sealed it into an entry (`outgoing.py`).
- A **tombstone** is what a purge leaves of a memory: its id. A **secure vacuum** then removes the
  erased bytes from the files (`erasing.py`).
- A **row** is a memory's number on this device, and is never used again.
"""
