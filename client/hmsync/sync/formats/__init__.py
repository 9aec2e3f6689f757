"""What is encrypted, and how. Read `payloads.py` first: a *payload* is what a chunk says."""
