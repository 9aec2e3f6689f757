"""The `hmsync` command."""
