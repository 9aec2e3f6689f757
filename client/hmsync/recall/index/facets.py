"""The filters that recall's tables answer for, as SQL over `memories AS m`."""

from collections.abc import Iterator

import msgspec

from hmsync.model.errors import InvalidInput, with_field
from hmsync.model.filters import OWNER, Filters
from hmsync.model.times import to_micros
from hmsync.recall import epochs
from hmsync.recall.analysis import TERM_CHARS_MAX, name_key, words
from hmsync.recall.index.documents import ENTITY_MARK, term_prefix
from hmsync.recall.simhash import is_near
from hmsync.storage.conditions import Condition
from hmsync.storage.core import Core


def conditions(core: Core, filters: Filters) -> Iterator[Condition]:
    scope = filters.scope or OWNER
    if filters.entity is not None:
        with with_field("entity"):
            yield _matching(_naming(filters.entity, term_prefix(scope)))
    if filters.containing is not None:
        with with_field("containing"):
            yield _matching(_containing(filters.containing, term_prefix(scope)))
    if filters.epoch is not None:
        with with_field("epoch"), core.db.read() as connection:
            start, end, _ = epochs.named(connection, scope, filters.epoch).period
        yield Condition("m.at >= ? AND m.at < ?", (to_micros(start), to_micros(end)))
    if filters.duplicate_of is not None:
        with with_field("duplicate_of"):
            rows = near_duplicates(core, core.reader.find(filters.duplicate_of, scope).row)
        yield Condition(
            "m.row IN (SELECT value FROM json_each(?))", (msgspec.json.encode(rows).decode(),)
        )


def near_duplicates(core: Core, row: int) -> list[int]:
    """The other rows of its scope whose words are nearly those of `row`."""
    with core.db.read() as connection:
        scope, own = connection.execute(
            "SELECT scope, simhash FROM documents WHERE row = ?", (row,)
        ).get
        others = connection.execute("SELECT row, simhash FROM documents WHERE scope = ?", (scope,))
        return [other for other, simhash in others if other != row and is_near(own, simhash)]


def _matching(query: str) -> Condition:
    return Condition("m.row IN (SELECT rowid FROM terms WHERE terms MATCH ?)", (query,))


def _naming(name: str, prefix: str) -> str:
    """ "Rust" must be written as a name. "zod" or "张伟" has no capital, so any mention counts."""
    each = []
    for part in name.split():
        if key := name_key(part)[:TERM_CHARS_MAX]:
            plainly = not part.istitle() or all(word.role == "stop" for word in words(part))
            as_name = _quoted(prefix + ENTITY_MARK + key)
            each.append(f"({as_name} OR ({_containing(part, prefix)}))" if plainly else as_name)
    return " AND ".join(each) or _containing(name, prefix)


def _containing(text: str, prefix: str) -> str:
    terms = [word.term for word in words(text) if word.role not in ("joined", "character")]
    if not terms:
        raise InvalidInput(f"There is no word in {text!r} to filter by.", "Give a word or a name.")
    return " AND ".join(_quoted(prefix + term) for term in terms)


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
