"""Memory for coding agents: MCP, hooks and installers."""
