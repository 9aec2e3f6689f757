"""What `hmsync demo` does, on a *stage* of temporary devices. Read `story.py` first."""
