"""Cuts a memory into the passages that each get a vector.

Keywords always cover the whole text. Vectors cost about 0.1 ms of CPU a byte, so these limits
bound that cost. Sizes are in UTF-8 bytes, which follow token counts across scripts better than
characters do.
"""

import re

WHOLE_BYTES_MAX = 800  # Up to here a text is one passage.
PASSAGE_BYTES = 500  # About 110 tokens; sentence models are trained on 128.
PASSAGES_MAX = 128
# Transcripts arrive by the megabyte and open with their subject, so one passage in eight will do.
EXCHANGE_STRIDE = 8

# A sentence or line with the space after it; failing that, a run that is sure to fit a passage.
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。！？\n]|$)\s*", re.DOTALL)
_RUN = re.compile(r".{1,120}(?:\s|$)|.{1,120}", re.DOTALL)


def passages(text: str, *, kind: str = "note", title: str | None = None) -> list[str]:
    """Returns the strings to embed. A `title` that the writer gave leads each of them."""
    pieces = [text] if len(text.encode()) <= WHOLE_BYTES_MAX else cut(text.strip()) or [""]
    if kind == "exchange":
        pieces = pieces[::EXCHANGE_STRIDE]
    if len(pieces) > PASSAGES_MAX:
        last = len(pieces) - 1
        pieces = [pieces[n * last // (PASSAGES_MAX - 1)] for n in range(PASSAGES_MAX)]
    return [f"{title}: {piece.strip()}" if title else piece.strip() for piece in pieces]


def cut(text: str) -> list[str]:
    pieces: list[str] = []
    room = 0
    for sentence in _SENTENCE.findall(text):
        fits = len(sentence.encode()) <= PASSAGE_BYTES
        for part in [sentence] if fits else _RUN.findall(sentence):
            size = len(part.encode())
            if size > room:
                pieces.append("")
                room = PASSAGE_BYTES
            pieces[-1] += part
            room -= size
    return pieces
