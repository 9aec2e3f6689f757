"""What happens when a host reports a session, a prompt or a reply."""
