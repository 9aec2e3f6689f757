"""Memory for AI agents that follows its owner across devices, and that no server can read."""
