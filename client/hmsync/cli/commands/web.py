"""Serving memory over HTTP, to programs and to a browser."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from hmsync.cli.frame import command
from hmsync.cli.session import Session

_PORT = click.IntRange(0, 65535)
# Loading the model holds the GIL, so the page gets this long to show its first results.
_PAGE_SECONDS = 1.5


@command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=_PORT, default=7433, show_default=True, help="0 is any free port.")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="Also answer as NAME.")
@click.option(
    "--allow-origin", "origins", multiple=True, metavar="URL", help="Let this site's pages call it."
)
def serve(
    session: Session, host: str, port: int, hosts: tuple[str, ...], origins: tuple[str, ...]
) -> None:
    """Serve the HTTP API until stopped.

    Its bearer token is HMSYNC_API_TOKEN, or else the file `api-token` in this device's folder.

    \b
    Examples:
      hmsync serve
      hmsync serve --port 8080 --allow-origin http://localhost:5173
    """
    from hmsync.web.access import LOOPBACK_NAMES, Access, lasting_token, token_place
    from hmsync.web.server import serving

    store = session.store
    access = Access(lasting_token(store.home), [host, *hosts], origins)
    with serving(store, access, host, port) as url, _until_stopped(session):
        if host not in LOOPBACK_NAMES:
            session.note("This is plain HTTP: beyond this machine, put a TLS proxy before it.")
        session.emit(
            {"url": url, "token": access.token},
            [
                f"Serving {url}, described at {url}/openapi.json",
                f"The token is in {token_place(store.home)}. Stop with Ctrl-C.",
            ],
        )


@command()
@click.option("--port", type=_PORT, default=0, help="The port, in place of any free one.")
@click.option("--open/--no-open", "opening", default=True, help="Open it in the browser.")
def ui(session: Session, port: int, opening: bool) -> None:
    """Search, browse and tend your memory in a browser.

    \b
    Examples:
      hmsync ui
      hmsync ui --no-open --port 7434
    """
    import webbrowser

    from hmsync.api.services.tokens import new_token
    from hmsync.web.access import Access
    from hmsync.web.server import serving

    access = Access(new_token())
    with serving(session.store, access, port=port) as url, _until_stopped(session, page=True):
        address = f"{url}/#token={access.token}"
        session.emit({"url": address}, [f"Your memory is at {address}", "Stop with Ctrl-C."])
        if opening and not session.json:
            # Some launchers return only when the browser is closed.
            first_visit = f"{url}/#ticket={access.issue_ticket()}"
            threading.Thread(target=webbrowser.open, args=[first_visit], daemon=True).start()


@contextmanager
def _until_stopped(session: Session, *, page: bool = False) -> Iterator[None]:
    """Run the block, then wait for Ctrl-C or SIGTERM. Either is the normal way to end."""
    from hmsync.api.services.warm_up import warm_up

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
        time.sleep(_PAGE_SECONDS if page else 0)
        warm_up(session.store, rerank=page, show_progress=session.err.isatty())
        while True:
            time.sleep(3600)  # unlike waiting on a lock, Ctrl-C ends this on Windows too
