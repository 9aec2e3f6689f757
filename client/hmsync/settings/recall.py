"""The `[recall]` section."""

from msgspec import Struct

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class RecallSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # A model's name on the Hugging Face Hub, a folder, or "none". HMSYNC_EMBEDDER overrides it.
    embedder: str = DEFAULT_EMBEDDER
    # Likewise, with HMSYNC_RERANKER. Without an embedder there is no reranker.
    reranker: str = DEFAULT_RERANKER
