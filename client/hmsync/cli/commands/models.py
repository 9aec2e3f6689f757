"""Trying the language model, and having it read sessions."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.cli.text import dim, one_line

if TYPE_CHECKING:
    from hmsync.api.services.distilling import Distilled

llm = group("llm", "The optional language model that reads sessions.")


@command(llm)
def check(session: Session) -> None:
    """Ask the model in settings.toml a test question. No memory is sent."""
    from hmsync.api.services.distilling import Distiller

    provider = session.store.settings.llm.provider
    if provider == "off":
        advice = "To use one, set `provider` in the [llm] section of settings.toml."
        session.emit({"provider": "off", "working": False}, f"No language model is used. {advice}")
        return
    Distiller(session.store).try_model()
    session.emit({"provider": provider, "working": True}, "The model answers.")


@command(llm)
@click.argument("id", required=False)
def distill(session: Session, id: str | None) -> None:
    """Have the model read one session now, or else all that wait."""
    from hmsync.api.services.distilling import Distiller

    done = list(Distiller(session.store).run_now(id))
    session.emit(done, _lines(done) if done else "The model has nothing new to read.")


@command(llm)
@click.argument("id")
def prompt(session: Session, id: str) -> None:
    """Print what the model would be sent for the session with this ID. Nothing is sent."""
    from hmsync.api.services.distilling import Distiller

    text = Distiller(session.store).prompt(id)
    session.emit({"prompt": text}, map(one_line, text.split("\n")))


def _lines(done: "list[Distilled]") -> Iterator[str]:
    for each in done:
        yield one_line(each.title)
        for memory in each.memories:
            yield f"  {dim(memory.short_id)}  {memory.kind}: {one_line(memory.text)}"
        if each.dropped:
            yield dim(f"  Left out, as the session does not support them: {each.dropped}.")
