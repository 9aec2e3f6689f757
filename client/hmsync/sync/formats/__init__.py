"""What is encrypted, and how. Read `payloads.py` first."""
