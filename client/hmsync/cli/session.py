"""What a command works with: the store, and the person or script at the other end."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click
import msgspec

from hmsync.api.services.places import find_home
from hmsync.cli.text import columns
from hmsync.model.errors import InvalidInput

if TYPE_CHECKING:
    from hmsync.store import Store

Progress = Callable[[int, int | None], None]


class Session:
    def __init__(
        self, store: "Store | None", out: TextIO, err: TextIO, color: bool | None = None
    ) -> None:
        self.out = out
        self.err = err
        self.json = False
        self.chosen_home: Path | None = None
        self.brings_news = False
        self.opened_store: Store | None = None
        self._lent_store = store
        self._color = color

    @property
    def home(self) -> Path:
        return self._lent_store.home if self._lent_store else find_home(self.chosen_home)

    @property
    def store(self) -> "Store":
        if self._lent_store:
            return self._lent_store
        if self.opened_store is None:
            from hmsync.store import Store

            self.opened_store = Store(self.home)
        return self.opened_store

    def close_store(self) -> None:
        store, self.opened_store = self.opened_store, None
        if store:
            store.close()

    def emit(self, value: object, lines: str | Iterable[str]) -> None:
        """The command's one result: `value` with --json, else `lines`.

        Stored text must have been through `text.plain` or `text.one_line`.
        """
        if self.opened_store:
            from hmsync.api.services.jobs import confirm_writes

            confirm_writes(self.opened_store)  # before anything says that it worked
        if self.json:
            click.echo(msgspec.json.encode(value, enc_hook=_encode_path).decode(), self.out)
            return
        for line in [lines] if isinstance(lines, str) else lines:
            self.say(line)

    def say(self, line: str) -> None:
        click.echo(line, self.out, color=self._color)

    def emit_table(
        self, value: object, headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str
    ) -> None:
        self.emit(value, columns(headings, rows) or empty)

    def note(self, message: str) -> None:
        """Something for a person to read that is not the result."""
        click.echo(message, self.err, color=self._color)

    @property
    def can_ask(self) -> bool:
        return not self.json and sys.stdin.isatty()

    def confirm(self, question: str, *, yes: bool) -> None:
        """Go on only after `--yes`, or a yes in a terminal."""
        if yes:
            return
        if not self.can_ask:
            raise InvalidInput(f"Nothing was changed. {question}", "Add --yes to go ahead.")
        click.confirm(question, abort=True, err=True)

    def recovery_key(self, given: str | None) -> str:
        if given is None and not self.can_ask:
            raise click.UsageError("Give your recovery key with --recovery-key.")
        return str(click.prompt("Recovery key", err=True)) if given is None else given

    @contextmanager
    def progress(self, description: str) -> Iterator[Progress]:
        """A bar on a terminal. Call what it gives with the amount done, and the total if known."""
        if not self.err.isatty():
            yield lambda done, total: None
            return
        from tqdm import tqdm

        with tqdm(desc=description, file=self.err, leave=False, unit="", miniters=0) as bar:

            def show(done: int, total: int | None) -> None:
                bar.total = total
                bar.update(done - bar.n)

            yield show


def _encode_path(value: object) -> str:
    if isinstance(value, Path):
        return str(value)
    raise NotImplementedError(f"{type(value).__name__} has no JSON form")
