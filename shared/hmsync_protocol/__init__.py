"""What devices and relays agree on. Nothing here decrypts."""
