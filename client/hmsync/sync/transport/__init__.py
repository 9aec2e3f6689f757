"""The real network, and the threads that drive visits over it."""
