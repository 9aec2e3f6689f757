"""What this device adds to a space: entries, records, keys and purges. Read `outbox.py` first.

To *seal* is to encrypt and sign. To *wrap* a space key is to encrypt it to one member.
"""
