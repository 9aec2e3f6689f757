"""Finding memories."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from hmsync.cli import options
from hmsync.cli.frame import command, group, memories, sessions
from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, memory_line, one_line, plain, when
from hmsync.model.memory import Hit

if TYPE_CHECKING:
    from hmsync.store import Store

_limit = click.option("--limit", type=click.IntRange(0), default=10, show_default=True)
_no_rerank = click.option("--no-rerank", is_flag=True, help="Do without the reranker: quicker.")


@command(news=True)
@click.argument("query", nargs=-1, required=True)
@_limit
@click.option("--explain", is_flag=True, help="Show each score, and the evidence behind it.")
@click.option("--no-reinforce", is_flag=True, help="Do not count the hits as used.")
@_no_rerank
@options.filters
@click.option("--importance-min", type=click.FloatRange(0, 1), help="Only this important.")
@click.option("--similarity-min", type=click.FloatRange(0, 1), help="Only this close in meaning.")
def search(
    session: Session,
    query: tuple[str, ...],
    explain: bool,
    no_reinforce: bool,
    no_rerank: bool,
    **more: Any,
) -> None:
    """Find memories by their words and their meaning.

    \b
    Examples:
      hmsync search "which database did we choose?"
      hmsync search "what broke last week" --project . --explain
      hmsync search -- --max-old-space-size
    """
    store = _ready(session, rerank=not no_rerank)
    hits = store.search(
        " ".join(query), reinforce=not no_reinforce, rerank=not no_rerank, **options.given(more)
    )
    _emit_hits(session, hits, explain=explain, empty="Nothing matches.")
    report = store.index_status()
    if report.waiting and not report.problem:
        waiting = counted(report.waiting, "memory is", "memories are")
        session.note(
            dim(f"{waiting} found by keywords only so far. `hmsync memory index` catches up.")
        )


@command(sessions, news=True)
@click.argument("prompt")
@click.option("--project", type=options.project, help="Its project; `.` is this repository.")
@click.option("--budget", type=click.IntRange(0), help="The most tokens to use.  [default: 1000]")
@_no_rerank
def context(session: Session, prompt: str, no_rerank: bool, **more: Any) -> None:
    """Print what an agent would be given before PROMPT.

    \b
    Example:
      hmsync session context "add a column to the orders table" --project .
    """
    from hmsync.api.services.prompt_context import prompt_context

    prompt, store = options.text_or_input(prompt), _ready(session, rerank=not no_rerank)
    block = prompt_context(store, prompt, rerank=not no_rerank, **options.given(more))
    session.emit({"text": block.text, "ids": block.ids}, [plain(block.text)] if block.text else [])


@command(memories, news=True)
@click.argument("id")
@_limit
def related(session: Session, id: str, limit: int) -> None:
    """Show the memories tied to one by links, names or meaning."""
    from hmsync.api.services.related import related_hits

    hits = related_hits(_ready(session, rerank=False), id, limit)
    _emit_hits(session, hits, explain=True, empty="Nothing is related to it.")


@command(memories)
def index(session: Session) -> None:
    """Give every memory its vector now. It may download the models."""
    store = _ready(session, rerank=True)
    with session.progress("Embedding") as progress:
        report = store.index(progress=progress, rerank=True)
    memories = counted(report.memories, "memory", "memories")
    if report.model is None:
        session.emit(report, f"The embedder is `none`, so search is by keywords over {memories}.")
    else:
        model = one_line(report.model)
        session.emit(report, f"Indexed {memories} with {model}; {report.embedded:,} just now.")
    if report.reranker_problem:
        session.note(f"Search works without the reranker. {one_line(report.reranker_problem)}")


epoch = group("epoch", "Name stretches of time, such as sprints.")


@command(epoch, "set")
@click.argument("name")
@click.option("--since", type=options.time, help="Its start.  [default: now, or as it was]")
@click.option("--until", type=options.time, help="The first moment after it.  [default: open]")
@options.space
def set_epoch(
    session: Session, name: str, since: datetime | None, until: datetime | None, space: str
) -> None:
    """Name a stretch of time, or move one. Questions and --epoch can then use NAME.

    \b
    Example:
      hmsync epoch set "sprint 12" --since 2026-03-02 --until 2026-03-16
    """
    named = session.store.set_epoch(name, since=since, until=until, space=space)
    end = f" until {when(named.until)}" if named.until else ""
    session.emit(named, f"{one_line(named.name)} runs from {when(named.since)}{end}.")


@command(epoch, "list")
def list_epochs(session: Session) -> None:
    """List epochs, oldest first. `hmsync forget ID` removes one."""
    epochs = session.store.epochs()
    rows = [(e.id[:8], e.name, when(e.since), when(e.until) if e.until else "") for e in epochs]
    session.emit_table(epochs, ("id", "name", "since", "until"), rows, "No epochs.")


def _ready(session: Session, *, rerank: bool) -> "Store":
    """The store, having shown a person the models' first download."""
    if session.err.isatty():
        from hmsync.api.services.warm_up import warm_up

        warm_up(session.store, rerank=rerank, show_progress=True)
    return session.store


def _emit_hits(session: Session, hits: list[Hit], *, explain: bool, empty: str) -> None:
    values = [{**asdict(hit.memory), "score": hit.score, "why": hit.why} for hit in hits]
    session.emit(values, _hit_lines(hits, explain) if hits else empty)


def _hit_lines(hits: Iterable[Hit], explain: bool) -> Iterator[str]:
    for hit in hits:
        yield memory_line(hit.memory)
        if explain:
            parts = (f"{name} {value:+.3f}" for name, value in hit.why.items() if round(value, 3))
            stars = "★" * hit.memory.stars + "☆" * (5 - hit.memory.stars)
            yield dim(f"          {hit.score:.3f}  {stars}  {one_line(', '.join(parts))}")
