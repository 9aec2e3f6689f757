"""A *session* exchanges requests with one relay until both agree. Read `session.py` first.

Each round has three parts: *maintain* (seal what is waiting), *plan* (read only) and *exchange*.
"""
