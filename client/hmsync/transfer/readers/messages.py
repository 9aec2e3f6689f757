"""What the readers of conversations have in common."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import msgspec

from hmsync.transfer.records import Item, Record, Skipped, key_of
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded, json_items

NOT_CONVERSATION = Skipped("tool call, tool result, reasoning, picture or bookkeeping")

_INSERTED = re.compile(
    # hmsync's own blocks are among them, or an import would store copies of what was recalled.
    r"^[ \t]*<(system-reminder|ide_opened_file|ide_selection|hmsync-[a-z]+)\b[^<>]*>.*?(</\1>|\Z)",
    re.DOTALL | re.MULTILINE,
)


class Block(msgspec.Struct):
    type: str = "text"
    text: str | None = None


def spoken(content: str | Sequence[Block | str] | None) -> str:
    """The words of a message, without its other blocks or what a host put into it."""
    blocks = [content] if isinstance(content, str) else content or []
    texts = (_INSERTED.sub("", _words(block)).strip() for block in blocks)
    return "\n\n".join(text for text in texts if text)


def message(source: str, identity: object, speaker: str, text: str) -> Record:
    key = key_of(source, identity, speaker, text)
    return Record(key=key, text=text, kind="exchange", speaker=speaker)


def conversations(
    source: Source, read: Callable[[object, int, str], Iterator[Item]]
) -> Iterator[Item]:
    """Reads each conversation of an export. These are often one line, so each is also numbered."""
    for number, (line, value) in enumerate(json_items(source), 1):
        name = f"Conversation {number}"
        yield from guarded(partial(read, value, line, name), line, name)


def _words(block: Block | str) -> str:
    if isinstance(block, str):
        return block
    return (block.text or "") if block.type.lower() == "text" else ""
