"""The one HTTP client, which sync and the language models share. Read `http.py`.

A *peer* is whatever answers: a relay, or a model's API.
"""
