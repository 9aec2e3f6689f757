"""The size of everything that a memory can hold. Devices refuse edits beyond these."""

TEXT_BYTES_MAX = 4 * 1024 * 1024
META_BYTES_MAX = 256 * 1024
META_DEPTH_MAX = 64
META_INTEGER_BITS_MAX = 1_024
TITLE_CHARS_MAX = 1_000
LABEL_CHARS_MAX = 1_000  # a tag, kind, project, session, speaker, source, space or user
KEY_CHARS_MAX = 4_000
TAGS_MAX = 1_000
LINKS_MAX = 10_000  # links, and sources of a derived memory
EDIT_BYTES_MAX = 6 * 1024 * 1024
BATCH_MEMORIES_MAX = 1_000_000

ID_CHARS = 32
SHORT_ID_CHARS = 8
ID_PREFIX_CHARS_MIN = 4
