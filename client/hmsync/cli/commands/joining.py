"""Carrying out one way of connecting, for the flags of `hmsync connect` and for its wizard."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

import click

from hmsync.cli.session import Session
from hmsync.cli.syncing import progress_bar, report_lines
from hmsync.cli.text import counted, one_line, when
from hmsync.model.memory import PERSONAL
from hmsync.model.pairing import Offer
from hmsync.model.sync_reports import Connection, Invitation

PERSONAL_STAYS = "The device gets your company spaces. `personal` is not connected, and stays here."

_WORDS_PER_ROW = 6


@dataclass(frozen=True)
class Way:
    """A `relay` with one of `token`, `words` and a short `code`; a long `code`; or a `folder`."""

    relay: str | None = None
    folder: str | None = None
    token: str | None = None
    code: str | None = None
    words: str | None = None
    name: str | None = None
    allow_http: bool = False


def is_short(code: str) -> bool:
    return code.lstrip()[:1].isdigit()


def split_code(text: str) -> tuple[str, str | None]:
    """A short code may carry its relay, as in 7-maple-river@relay.example.com."""
    code, _, relay = text.partition("@")
    return (code, with_scheme(relay.strip())) if is_short(code) and relay else (text, None)


def with_scheme(address: str) -> str:
    if "://" in address:
        return address
    is_here = address.partition(":")[0] in ("localhost", "127.0.0.1")
    return f"{'http' if is_here else 'https'}://{address}"


def login_name() -> str | None:
    return os.environ.get("USER", os.environ.get("USERNAME"))


def connect(session: Session, way: Way) -> Connection:
    from hmsync.api.services.folders import make_if_synced

    store, relay, http = session.store, way.relay or "", way.allow_http
    if way.code is not None and is_short(way.code):
        return join_by_words(session, way, lambda: way.name, lambda _: None)
    if way.folder is not None and way.code is None and way.words is None and not store.relays():
        make_if_synced(way.folder)
    with progress_bar(session) as progress:
        if way.folder is not None:
            return store.connect_folder(
                way.folder,
                code=way.code,
                recovery_key=way.words,
                name=way.name,
                allow_http=http,
                progress=progress,
            )
        if way.code is not None:
            return store.join(way.code, name=way.name, allow_http=http, progress=progress)
        if way.words is not None:
            return store.recover(relay, way.words, allow_http=http, progress=progress)
        token, name = way.token or "", way.name or login_name()
        return store.connect(relay, token=token, name=name, allow_http=http, progress=progress)


def join_by_words(
    session: Session, way: Way, name: Callable[[], str | None], check: Callable[[Offer], None]
) -> Connection:
    """The bar starts with the download, so that it does not run into a question."""
    from hmsync.api.services.pairing import Pairing

    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar(session)))
        return Pairing(session.store).join(
            way.relay or "",
            way.code or "",
            name=name,
            allow_http=way.allow_http,
            progress=lambda progress: bar()(progress),
            check=check,
        )


def connection_lines(session: Session, connection: Connection) -> Iterator[str]:
    held = counted(session.store.count(space=connection.space), "memory", "memories")
    yield f"Connected. This device holds {held} in {one_line(connection.space)}."
    yield from report_lines(connection.sync.relays)
    yield from map(one_line, connection.notes)
    if connection.recovery_key:
        yield from recovery_key_lines(connection.recovery_key)


def invitation_lines(invitation: Invitation, *, own_device: bool) -> Iterator[str]:
    from hmsync.api.services.folders import code_needs_folder

    space = one_line(invitation.space)
    where, gains = "The new member should", f"join {space}"
    if own_device:
        where, gains = "On another device of your own,", "read and change all of your memory"
    folder = "--folder PATH " * code_needs_folder(invitation.code)
    yield f"{where} run:\n\n  hmsync connect {folder}--code {invitation.code}\n"
    yield (
        f"The code works once, until {when(invitation.expires)}."
        f" Whoever has it can {gains}, so send it privately."
    )
    if own_device and space != PERSONAL:
        yield PERSONAL_STAYS


def recovery_key_lines(words: str) -> list[str]:
    split = words.split()
    rows = [split[start : start + _WORDS_PER_ROW] for start in range(0, len(split), _WORDS_PER_ROW)]
    return [
        "",
        "Your recovery key:",
        "",
        *("    " + click.style(" ".join(row), bold=True) for row in rows),
        "",
        "Write it down and keep it away from this device. It is the only way back in if you",
        "lose every device, and whoever has it can read your memory. It is not shown again.",
        "",
    ]
