"""What is kept for search: terms and facts on disk, and their copy in arrays."""
