"""Tools' replies: ids and titles first, stored text inside a block, all within a budget."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from hmsync.api.services.blocks import attribution, defuse, disarm, estimate_tokens, shorten, wrap
from hmsync.api.services.excerpts import excerpt
from hmsync.model.memory import PERSONAL, Memory, Tree, title_of
from hmsync.model.sessions import WRONG_TAG
from hmsync.model.statements import UNCONFIRMED_TAG

BUDGET = 2_000
_TITLE_TOKENS_MAX = 40
_EXCERPT_TOKENS_MAX = 120
_EXCERPT_TOKENS_MIN = 15
_BEST_HITS, _BEST_SHARES = 3, 3
_CHARS_PER_TOKEN = 2.8  # a little under the estimate, so that an excerpt is seldom cut again
_FRAME_TOKENS = estimate_tokens(wrap("memory", ["1,000 more did not fit in the budget."]))


def receipt(verb: str, memory: Memory) -> str:
    place = f"in {memory.project}" if memory.project else "for every project"
    return f"{verb} {memory.short_id} ({memory.kind}, {defuse(place)})."


def block(lines: Iterable[str], budget: int = BUDGET) -> str:
    """As many defused `lines` as fit, and a count of the rest."""
    lines, room = list(lines), budget - _FRAME_TOKENS
    for count, line in enumerate(lines):
        room -= estimate_tokens(line) + 1
        if room < 0:
            lines[count:] = [f"{len(lines) - count:,} more did not fit in the budget."]
            break
    return wrap("memory", lines)


def listing(
    memories: Sequence[Memory], budget: int = BUDGET, heading: Sequence[str] = (), query: str = ""
) -> str:
    """Every title, and as much of each text as the titles leave room for, chosen by `query`."""
    titles = [*heading, *map(title_line, memories)]
    spare = budget - _FRAME_TOKENS - sum(estimate_tokens(title) + 4 for title in titles)
    # The best hits of a search are the likeliest to hold the answer.
    shares = [_BEST_SHARES if query and rank < _BEST_HITS else 1 for rank in range(len(memories))]
    share = min(spare // max(sum(shares), 1), _EXCERPT_TOKENS_MAX)
    if share < _EXCERPT_TOKENS_MIN:
        return block(titles, budget)
    lines = (
        _with_excerpt(each, query, n * share) for each, n in zip(memories, shares, strict=True)
    )
    return block([*heading, *lines], budget)


def no_match(project: str | None) -> str:
    return "Nothing matches." + (' Project "*" searches every project.' if project else "")


def figures(report: object) -> str:
    fields = msgspec.to_builtins(report).items()
    lines = (f"{name}: {msgspec.json.encode(value).decode()}" for name, value in fields)
    return block(shorten(defuse(line), 300) for line in lines)


def title_line(memory: Memory) -> str:
    return _origin(memory) + shorten(defuse(memory.title), _TITLE_TOKENS_MAX)


def reading(tree: Tree, depth: int, offset: int, budget: int) -> str:
    """A memory whole, the texts under it for `depth` levels, and the titles of the next."""
    memory = tree.memory
    text = "\n\n(rival version)\n".join(memory.conflict or [memory.text])[offset:]
    lines = [title_line(memory), f"  ({shorten(defuse(_details(memory)), 130)})"]
    room = budget - _FRAME_TOKENS - estimate_tokens("\n".join(lines)) - 30
    shown = _page(text, room * 2 // 3 if tree.children else room)
    lines.append(_verbatim(shown))
    if len(shown) < len(text):
        lines.append(f"The text goes on: show it with offset {offset + len(shown)}.")
    whole = [*lines, *_branches(tree, depth, 1)]
    fits = estimate_tokens("\n".join(whole)) + len(whole) <= budget - _FRAME_TOKENS
    return block(whole if fits else [*lines, *_branches(tree, 0, 1)], budget)


def _page(text: str, tokens: int) -> str:
    """The start of `text`, in whole lines unless they are long."""
    page = text[: 3 * max(tokens, 1)]
    while len(page) > 1 and estimate_tokens(_verbatim(page)) > tokens:
        page = page[: len(page) * 9 // 10]
    line_end = page.rfind("\n") + 1
    return page[:line_end] if page != text and line_end > len(page) / 2 else page


def _branches(tree: Tree, text_depth: int, level: int) -> Iterator[str]:
    for child in tree.children:
        memory, indent = child.memory, "  " * level
        hidden = child.child_count - len(child.children)
        lead = f"- {memory.short_id} " if memory.space == PERSONAL else attribution(memory)
        title = shorten(defuse(memory.title), _TITLE_TOKENS_MAX)
        yield indent + lead + title + (f" (+{hidden} below)" if hidden else "")
        if level <= text_depth and memory.text != memory.title:
            yield _verbatim(memory.text.removeprefix(f"{memory.title}\n"), indent + "  ")
        yield from _branches(child, text_depth, level + 1)


def _with_excerpt(memory: Memory, query: str, tokens: int) -> str:
    """The title has a line of its own, unless it is how the excerpt starts."""

    def within(tokens: int) -> str:
        return shorten(defuse(excerpt(memory, query, int(tokens * _CHARS_PER_TOKEN))), tokens)

    if memory.title == title_of(memory.text) or memory.title.rstrip("…") in memory.text[:100]:
        text = within(tokens + min(estimate_tokens(memory.title), _TITLE_TOKENS_MAX))
        if not text.startswith("…"):
            return _origin(memory) + text
    return f"{title_line(memory)}\n  {within(tokens)}"


def _origin(memory: Memory) -> str:
    """Hooks leave out what is in doubt. A tool was asked for it, so it says so instead."""
    doubts = (tag for tag in (UNCONFIRMED_TAG, WRONG_TAG) if tag in memory.tags)
    return attribution(memory) + "".join(f"({tag}) " for tag in doubts)


def _verbatim(text: str, indent: str = "  ") -> str:
    """As `defuse`, but with its blank lines and indentation, since it may be edited."""
    return "\n".join(indent + line for line in disarm(text).splitlines())


def _details(memory: Memory) -> str:
    details = {
        "status": memory.status,
        "replaced by": (memory.superseded_by or "")[:8],
        "project": memory.project,
        "session": memory.session,
        "parent": (memory.parent or "")[:8],
        "importance": f"{memory.importance:.1f}" + (", pinned" if memory.pinned else ""),
        "tags": ", ".join(memory.tags),
    }
    return "; ".join(f"{name}: {value}" for name, value in details.items() if value)
