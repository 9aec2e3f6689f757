"""Finds the people, tools, files and identifiers in a text, by their shape and with no model."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hmsync.recall.analysis import TERM_CHARS_MAX, name_key, tokens
from hmsync.recall.lexicon import FILLER_WORDS, MONTHS, STOP_WORDS, TOOLS, WEEKDAYS

EntityKind = Literal["name", "tool", "file", "identifier"]

_TEXT_CHARS_MAX = 100_000
_NAME_CHARS_MAX = 260
_FILE = re.compile(
    r"(?!\w\.\w\.).{2,}\.[A-Za-z][A-Za-z0-9]{0,5}|(?:[^/\\]+[/\\]){2}.+|\w\.[a-z]{2,4}"
)
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_+\w|::|@|^[A-Z]+-?\d+$|\w\w\.[A-Za-z]|^[A-Za-z][+#]")
_ORDINARY = STOP_WORDS | FILLER_WORDS | {*MONTHS, *WEEKDAYS}
# What follows a person at the start of a sentence, where the capital alone says nothing.
_PERSON_VERBS = re.compile(
    r"(?:ask|approv|dislik|hat|join|lead|lik|liv|lov|maintain|manag|own|prefer|report|review"
    r"|suggest|want|work|writ)(?:e?s|ed)|said|says|told|thinks|wrote"
)


class Entity(NamedTuple):
    name: str
    kind: EntityKind

    @property
    def key(self) -> str:
        """The same for every spelling of the name."""
        return name_key(self.name)[:TERM_CHARS_MAX]


def entities(text: str) -> list[Entity]:
    """The entities of `text`, each once, in order."""
    found: dict[str, Entity] = {}
    for line in text[:_TEXT_CHARS_MAX].splitlines():
        chunks = line.split()
        for before, chunk, after in zip([".", *chunks], chunks, [*chunks[1:], ""], strict=False):
            opens = before.rstrip("\"')*")[-1:] in ".!?:-#>" or chunk[0] in '"“'
            doubtful = opens and not (chunk.endswith(("'s", "’s")) or _PERSON_VERBS.match(after))
            for entity in mentions(chunk):
                if not (doubtful and entity.kind == "name" and entity.name.istitle()):
                    found.setdefault(entity.key, entity)
    return list(found.values())


def mentions(chunk: str) -> Iterator[Entity]:
    """What may be an entity in a run of text without spaces, wherever in a sentence it stands."""
    if chunk.isalpha() and chunk.islower() and chunk not in TOOLS:  # Most words.
        return
    for token in tokens(chunk):
        name = token[0].removesuffix("'s")
        plain = name.lower()
        if token.lastgroup == "unspaced" or len(name) > _NAME_CHARS_MAX or plain == name.upper():
            continue
        if plain in TOOLS:
            yield Entity(name, "tool")
        elif _FILE.fullmatch(path := name.partition(":")[0]):
            yield Entity(path, "file")
            if (base := re.split(r"[/\\]", path)[-1]) != path:
                yield Entity(base, "file")
        elif _IDENTIFIER.search(name) or _is_marked_as_code(token):
            yield Entity(name, "identifier")
        elif name[0].isupper() and len(name) > 1 and plain.partition("'")[0] not in _ORDINARY:
            yield Entity(name, "name")


def _is_marked_as_code(token: re.Match[str]) -> bool:
    """As in `name`, --name, @name and name()."""
    chunk = token.string
    return chunk.endswith(("`", "--", "@"), 0, token.start()) or chunk.startswith(
        ("`", "()"), token.end()
    )
