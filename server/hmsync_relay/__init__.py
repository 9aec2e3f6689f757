"""The relay: keeps signed, encrypted entries for the members of each space, and can read none."""
