"""Plain data and the rules that it obeys. No I/O."""
