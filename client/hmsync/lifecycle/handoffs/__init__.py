"""Writes a handoff from a session's turns, without a language model.

A handoff tells whoever continues where one session left one branch: a title, the goal, the last
outcome, what is left, the tests, commits and files. Read `text.py` first. The service that stores
handoffs is `api/services/handoffs.py`.
"""
