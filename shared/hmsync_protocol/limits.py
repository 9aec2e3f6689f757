"""Limits of format version 1. They are frozen with it: every client and relay must agree."""

VERSION = 1

# Critical features that this version understands. An item that needs another asks for an upgrade.
REVIEW = "review"  # a space that requires review, or has locked a memory
FEATURES = frozenset({REVIEW})

# Proxies commonly cap a body at 1 MB, so any one item fits a request below that.
REQUEST_BYTES_MAX = 1_000_000
ITEM_BYTES_MAX = 768 * 1024
# A relay stops adding items to a reply at the first figure; a device refuses a reply at the second.
PAGE_BYTES = 2 * 1024 * 1024
REPLY_BYTES_MAX = 8 * 1024 * 1024
PAGE_ITEMS_MAX = 1000
UPLOAD_ITEMS_MAX = 1000
SPACES_PER_REQUEST_MAX = 64

PARENTS_MAX = 64
CHUNKS_MAX = 512
ERASURES_MAX = 2048
ACCEPTS_MAX = 4096
# A wrap is about 1.2 kB, so this many fit one record with room to spare.
WRAPS_MAX = 128
KEYS_PER_WRAP_MAX = 64
# Enforced by relays only: a device that refused the excess would disagree with its peers.
ROSTER_RECORDS_MAX = 20_000

# A chunk opens to at most this. Longer content travels as pieces, in several chunks.
PLAINTEXT_BYTES_MAX = 512 * 1024
PIECE_BYTES = 256 * 1024
PIECES_MAX = 256

INVITE_BYTES_MAX = 256 * 1024
INVITE_SECONDS_MAX = 30 * 24 * 3600
ADDRESS_CHARS_MAX = 512
NOTICE_CHARS_MAX = 2000
