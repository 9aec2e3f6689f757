"""Adding a device or a member by a few spoken words, while both sides are online.

The *inviter* opens a *mailbox* on a relay, and shows its number with two words. The *joiner* proves
that it has the words, and gets an ordinary invite. Read `handshake.py` first.
"""
