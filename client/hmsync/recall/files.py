"""What is known about a file: who changed it, and why."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath

from msgspec.structs import replace

from hmsync.model.exchanges import HANDOFF_TAG, Turn, turn_of
from hmsync.model.filters import Filters
from hmsync.model.memory import Memory
from hmsync.model.sentences import prose_sentences
from hmsync.recall import sessions
from hmsync.recall.analysis import terms
from hmsync.recall.blocks import Entry, is_for_agents, repeats, shorten, whole
from hmsync.recall.prompts import subject_terms
from hmsync.recall.shown import InContext
from hmsync.storage.core import Core

_SESSIONS_NOTED = 3
_LASTING_NOTED = 2
_CANDIDATES = 200
_TITLE_TOKENS, _REASON_TOKENS = 30, 45
_CHANGES_READ = 4
_TERMS_MIN, _SUBJECT_TERMS_MIN = 4, 3
_PATH = re.compile(r"(?<!\S)\S*[/.]\w\S*")
_BOLD_OR_FOLDER = re.compile(r"\*\*|(?<![\w./:-])(?:[\w.-]+/){2,}(?=[\w-]+\.\w)")


def about(core: Core, path: str, within: Filters, limit: int) -> list[Memory]:
    """Lasting memories about a file, then the exchanges that changed it, each the newest first.

    `path` may also be just the end of one, such as the file's name.
    """
    with core.db.read() as connection:
        paths = [path]
        if not _filed(core, paths, within, 1):
            query = "SELECT DISTINCT path FROM memory_files WHERE substr(path, ?) = ?"
            ends = connection.execute(query, (-len(path) - 1, f"/{path}"))
            paths += [str(each) for (each,) in ends]
        found = _lasting(core, paths, within, limit) + _changes(core, paths, within, limit)
    return found[:limit]


def notes(core: Core, path: str, within: Filters, seen: InContext) -> Iterator[Entry]:
    """What to say when a file is first opened. Each earlier session is named just once."""

    def is_news(memory: Memory) -> bool:
        return is_for_agents(memory) and not (seen.own_turns and memory.session == seen.own_turns)

    lasting = filter(is_news, _lasting(core, [path], within, _CANDIDATES))
    for memory in [m for m in lasting if m.id not in seen.ids][:_LASTING_NOTED]:
        yield whole(memory, f"is about {path}")
    by_session: dict[str, list[Memory]] = {}
    for memory in filter(is_news, _changes(core, [path], within, _CANDIDATES)):
        by_session.setdefault(memory.session or memory.id, []).append(memory)
    for session, changes in list(by_session.items())[:_SESSIONS_NOTED]:
        if session not in seen.noted_sessions and seen.ids.isdisjoint(m.id for m in changes):
            # A session's last change is often a small repair, of which it says nothing.
            explained = (m for m in changes[:_CHANGES_READ] if _explanations(turn_of(m), path))
            memory = next(explained, changes[0])
            yield Entry(memory, _change_note(core, memory, path, within), f"changed {path}")


def _changes(core: Core, paths: list[str], within: Filters, limit: int) -> list[Memory]:
    return _filed(core, paths, replace(within, kind="exchange", with_projectless=False), limit)


def _lasting(core: Core, paths: list[str], within: Filters, limit: int) -> list[Memory]:
    """Those that are filed under it, or that name it and no other file of that name."""
    lasting = "m.kind != 'exchange'"
    found = _filed(core, paths, within, limit, lasting)
    name = PurePosixPath(paths[0]).name
    if any(map(str.isalnum, name)) and name.isprintable():
        naming = sessions.newest(core, replace(within, containing=name), _CANDIDATES, lasting)
        found += [memory for memory in naming if any(_names(memory.text, p) for p in paths)]
    return list({m.id: m for m in found if HANDOFF_TAG not in m.tags}.values())


def _filed(
    core: Core, paths: list[str], filters: Filters, limit: int, condition: str = "1"
) -> list[Memory]:
    sql, values = core.reader.where(filters)
    query = f"""
        SELECT DISTINCT m.row FROM memory_files AS f CROSS JOIN memories AS m ON m.row = f.row
        WHERE f.path IN ({", ".join("?" * len(paths))}) AND {condition} AND {sql}
        ORDER BY {sessions.order_time(core)} DESC, m.row DESC LIMIT ?
    """
    with core.db.read() as connection:
        rows = connection.execute(query, (*paths, *values, limit))
        return list(core.reader.memories([row for (row,) in rows]).values())


def _names(text: str, path: str) -> bool:
    """Whether `text` has `path`, or the end of it, as a path of its own."""
    name = re.escape(PurePosixPath(path).name)
    mentions = re.findall(rf"(?<![\w./-])((?:[\w.-]{{1,200}}/){{0,20}}{name})(?![\w/-]|\.\w)", text)
    return any(f"/{path}".endswith("/" + each.removeprefix("./")) for each in mentions)


def _change_note(core: Core, exchange: Memory, path: str, within: Filters) -> str:
    """The work that a change was part of, and what the turn said of that file."""
    turn, name = turn_of(exchange), PurePosixPath(path).name
    handoff = (
        sessions.handoff_of(core, exchange.session, within.scope) if exchange.session else None
    )
    titled = handoff if handoff and is_for_agents(handoff) else exchange
    title = shorten(titled.title, _TITLE_TOKENS)
    where = f" on {turn.branch}" if turn.branch else ""
    reason = next((each for each in reasons(turn, path) if not repeats(each, title)), "")
    return f"Changed {name}{where} for “{title}”. {shorten(reason, _REASON_TOKENS)}".strip()


def reasons(turn: Turn, path: str) -> Iterator[str]:
    """What a turn says of its change to a file, the most particular first."""
    yield from _explanations(turn, path)
    yield from (f"Committed {commit.hash}: {commit.subject}" for commit in turn.commits[-1:])
    yield from (f"Asked: {each}" for each in islice(filter(_says_much, _sentences(turn.prompt)), 1))
    general = (each for each in _statements(turn.reply) if not _PATH.search(each))
    yield from islice(filter(_says_much, general), 1)


def _explanations(turn: Turn, path: str) -> list[str]:
    """The sentences of the reply that name the file, and say something of it."""
    naming = (each for each in _statements(turn.reply) if _names(each, path))
    return [each for each in naming if len(terms(_PATH.sub("", each))) >= _TERMS_MIN]


def _statements(reply: str) -> Iterator[str]:
    """A sentence that ends in a colon or a question only leads on to something else."""
    return (each for each in _sentences(reply) if not each.endswith((":", "?")))


def _sentences(text: str) -> Iterator[str]:
    return (" ".join(_BOLD_OR_FOLDER.sub("", each).split()) for each in prose_sentences(text))


def _says_much(sentence: str) -> bool:
    return len(subject_terms(sentence)) >= _SUBJECT_TERMS_MIN
