"""Typed services: what hmsync's own front ends need beyond `Store`'s public calls.

Each module does one job, and takes and returns plain values, so that no front end holds a database
connection or a part of the device. None of this is public, so it may change in any version.
"""
