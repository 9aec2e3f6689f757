"""Sleep reads what is new, plans without touching anything, then writes in short transactions.

Read `run.py` first.

Terms:
    group     one project of one user in one space; sleep compares memories only within one
    snapshot  a memory as it was when sleep read it
    step      one planned change, with the edits that undo it
    journal   the record of the steps that were taken on this device
    digests   the table that holds how far sleep has read each memory
"""
