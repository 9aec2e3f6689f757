"""A device's copy of a space: its roster and entries, and how they become memories."""
