"""Installs hmsync into agent hosts, removes it again, and checks the result.

A *host* is a program that runs an agent. An *entry* is hmsync's part of one of its settings files,
and a *plan* is every change that an install would make. Read `catalog.py` first. `payloads.py` and
`tools.py` read what hosts send to their hooks.
"""
