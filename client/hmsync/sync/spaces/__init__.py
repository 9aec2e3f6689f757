"""Entering, leaving and governing spaces."""
