"""The limits on what an import reads. docs/transfer.md states each of them."""

MIB = 2**20

# One line, or one conversation of a chat export. Transcripts hold whole images on a line.
ITEM_BYTES_MAX = 64 * MIB
# A line of hmsync's own export has every version of a memory. The store reads them all at each
# edit, so it is unusable long before this.
HISTORY_BYTES_MAX = 4 * 1024 * MIB
JSON_DEPTH_MAX = 100
FOLDER_DEPTH_MAX = 64

# Claude.ai sends a zip in a zip, and people zip that again.
ARCHIVE_DEPTH_MAX = 4
ARCHIVE_FILES_MAX = 200_000
ARCHIVE_BYTES_MAX = 64 * 1024 * MIB
# Conversations shrink 5 to 30 times. Small files may shrink more, as they can do no harm.
ARCHIVE_RATIO_MAX = 200
ARCHIVE_BYTES_FREE = 64 * MIB

# A text that is too long for one memory continues in children of this size.
PART_CHARS_MAX = 250_000
