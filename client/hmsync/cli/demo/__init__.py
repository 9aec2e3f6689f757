"""What `hmsync demo` does."""
