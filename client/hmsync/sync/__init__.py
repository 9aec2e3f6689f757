"""Exchanging sealed change sets with relays."""
