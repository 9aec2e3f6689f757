"""Reads from FTS5 which memories hold a term, and how often.

Search scores these lists itself. FTS5's own `bm25()` is several times slower, and cannot say how
much of the question a memory explains or add up a conversation.
"""

from typing import NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from hmsync.recall.analysis import Word

_PREFIX_CHARS_MIN = 4
_ENDING_CHARS_MAX = 3
_PREFIX_INSTANCES_MAX = 20_000
_FEW_INSTANCES = 1_000
_LAST_CHARACTER = "\U0010ffff"

_Rows = NDArray[np.int64]


class Postings(NamedTuple):
    rows: _Rows  # Ascending.
    mentions: NDArray[np.float32]


def of_word(connection: apsw.Connection, scope_prefix: str, word: Word) -> Postings:
    """The memories with `word`, or for half as much a longer word that starts with it."""
    term = scope_prefix + word.term
    # An end user's lists are short, so there the cost is in opening them, and one read does both.
    both = _exact_and_longer(connection, term) if scope_prefix else None
    exact = both[0] if both else _instances(connection, term)
    longer = exact[:0]
    for start in _starts(word, is_known=len(exact) > 0):
        first = scope_prefix + start
        if both and start == word.term:
            longer = both[1]
        else:
            after = first + " " if start == word.term else first
            longer = _instances_between(connection, after, first + _LAST_CHARACTER)
        if len(longer):
            break
    if not len(longer):
        return _counted(exact)
    # In halves, so that an exact mention is two.
    rows, halves = _counted(np.sort(np.concatenate([exact, exact, longer])))
    return Postings(rows, halves * np.float32(0.5))


def of_term(connection: apsw.Connection, term: str) -> Postings:
    return _counted(_instances(connection, term))


def of_literal(connection: apsw.Connection, scope: int, text: str) -> Postings:
    """For a question with no word in it, such as `&&`: the texts have to be read."""
    rows = parse_rows(
        connection.execute(
            "SELECT group_concat(row) FROM documents CROSS JOIN contents USING (row)"
            " WHERE scope = ? AND instr(text, ?)",
            (scope, text),
        ).get
    )
    return Postings(np.sort(rows), np.ones(len(rows), np.float32))


def parse_rows(joined: str | None) -> _Rows:
    """Reads a `group_concat` of integers, which is far quicker than fetching them one by one."""
    return np.fromstring(joined or "", np.int64, sep=",")


def _counted(rows: _Rows) -> Postings:
    """`rows` is sorted."""
    is_edge = np.ones(len(rows) + 1, bool)
    is_edge[1:-1] = rows[1:] != rows[:-1]
    (edges,) = is_edge.nonzero()
    return Postings(rows[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float32))


def _starts(word: Word, *, is_known: bool) -> list[str]:
    """An unknown word may be cut short, or inflected in a language that has no stemmer here."""
    if word.role not in ("word", "joined") or word.term.isdigit():
        return []
    if is_known:
        return [word.term] if len(word.term) >= _PREFIX_CHARS_MIN else []
    shortest = max(_PREFIX_CHARS_MIN + 1, len(word.term) - _ENDING_CHARS_MAX)
    lengths = range(len(word.term) - 1, shortest - 1, -1) if word.term.isalpha() else ()
    return [word.term, *(word.term[:length] for length in lengths)] * (len(word.term) > 2)


def _instances(connection: apsw.Connection, term: str) -> _Rows:
    """A memory's row for each time that it holds `term`."""
    query = "SELECT group_concat(doc) FROM term_instances WHERE term = ?"
    return parse_rows(connection.execute(query, (term,)).get)


def _exact_and_longer(connection: apsw.Connection, term: str) -> tuple[_Rows, _Rows] | None:
    """The instances of `term`, and those of terms that start with it. None if they are many."""
    query = (
        "SELECT group_concat(iif(term = ?1, doc, -doc)) FROM"
        " (SELECT term, doc FROM term_instances WHERE term >= ?1 AND term <= ?2 LIMIT ?3)"
    )
    values = (term, term + _LAST_CHARACTER, _FEW_INSTANCES)
    rows = parse_rows(connection.execute(query, values).get)
    return (rows[rows > 0], -rows[rows < 0]) if len(rows) < _FEW_INSTANCES else None


def _instances_between(connection: apsw.Connection, first: str, last: str) -> _Rows:
    query = (
        "SELECT group_concat(doc) FROM"
        " (SELECT doc FROM term_instances WHERE term >= ? AND term <= ? LIMIT ?)"
    )
    return parse_rows(connection.execute(query, (first, last, _PREFIX_INSTANCES_MAX)).get)
