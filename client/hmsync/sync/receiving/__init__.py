"""From a relay's reply to memories: verify, store, decrypt, apply. Read `pipeline.py` first."""
