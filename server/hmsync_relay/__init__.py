"""The relay: it stores and forwards entries that it cannot read."""
