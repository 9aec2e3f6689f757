"""The background process, which keeps a store open and warm, and its thin client."""
