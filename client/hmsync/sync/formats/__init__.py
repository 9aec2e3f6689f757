"""What is encrypted, and how: keys, chunks and their payloads."""
