"""`hmsync-relay serve`."""

import asyncio
import gc
import logging
import os
import signal
import ssl
import sys
import time
from collections.abc import Callable
from ipaddress import ip_network
from pathlib import Path
from typing import Any, TypeVar

import click

from hmsync_protocol.login import normal_address
from hmsync_protocol.wire import Invalid
from hmsync_relay.cli.frame import on_database, show
from hmsync_relay.database.base import Database
from hmsync_relay.errors import RelayError
from hmsync_relay.logs import log_to_stderr
from hmsync_relay.relay import Relay
from hmsync_relay.scheduling import ConcurrentScheduler
from hmsync_relay.storage import tokens
from hmsync_relay.web.options import Limits, Options

F = TypeVar("F", bound=Callable[..., Any])

# For the database, the logs, and the connections that are being refused.
SPARE_FILES = 256

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_POSITIVE = click.IntRange(1, 10**9)

log = logging.getLogger(__name__)


def _option(flag: str, help: str, **settings: Any) -> Callable[[F], F]:
    variable = "HMSYNC_RELAY_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(
        flag, envvar=variable, show_envvar=True, show_default=True, help=help, **settings
    )


def _public_url(url: str) -> str:
    try:
        return normal_address(url)
    except Invalid as fault:
        raise click.BadParameter(f"{fault}. Write it as https://relay.example.com.") from None


@click.command()
@_option("--host", "The interface to listen on.", default=Options.host)
@_option("--port", "0 picks a free one.", default=Options.port, type=click.IntRange(0, 65535))
@_option(
    "--public-url",
    "An address that devices dial and sign, with any path prefix. Repeatable.",
    multiple=True,
    type=_public_url,
    metavar="URL",
)
@_option(
    "--trusted-proxy",
    "An address or network whose X-Forwarded-For is believed. Repeatable.",
    multiple=True,
    type=ip_network,
    metavar="NETWORK",
)
@_option("--tls-cert", "Serve HTTPS with this PEM certificate chain.", type=_FILE)
@_option("--tls-key", "Its private key, unless the same file holds it.", type=_FILE)
@_option("--device-rate", "Requests a second.", default=Limits.device_rate, type=_POSITIVE)
@_option("--address-rate", "Requests a second.", default=Limits.address_rate, type=_POSITIVE)
@_option("--connections", "The most in all.", default=Limits.connections, type=_POSITIVE)
@_option(
    "--address-connections",
    "The most from one address.",
    default=Limits.address_connections,
    type=_POSITIVE,
)
@_option(
    "--log-level",
    "debug logs every request.",
    default="info",
    type=click.Choice(["debug", "info", "warning", "error"]),
)
@on_database(create=True)
async def serve(database: Database, /, **flags: Any) -> None:
    """Run the relay until it is interrupted.

    Creating a space takes a sign-up token: HMSYNC_RELAY_TOKEN, or one from `token issue`. If
    there is neither, the relay makes one and shows it once.
    """
    from hmsync_relay.web.server import serving

    log_to_stderr(flags["log_level"])
    options = _options(flags)
    token = os.environ.get("HMSYNC_RELAY_TOKEN", "").strip()
    relay = await Relay.open(database, token=token, scheduler=ConcurrentScheduler)
    stopped = _stop_signal()
    # With the default of 700, the objects of the requests in progress are scanned again and again.
    gc.set_threshold(20_000)
    gc.freeze()  # Nor need a full collection stop everyone to scan the libraries.
    async with serving(relay, options) as url:
        # Made only once the port is bound: a failed start must not use up the one showing.
        made = None if token else await _first_token(database)
        text = f"Listening on {url}"
        if made:
            dialled = options.public_urls[0] if options.public_urls else url
            text += (
                f"\nSign-up token, shown only this once: {made}"
                f"\nOn your first device, run: hmsync connect --relay {dialled} --token {made}"
            )
        show({"url": url, "token": made}, text)
        await stopped.wait()


def _options(flags: dict[str, Any]) -> Options:
    limits = Limits(
        device_rate=flags["device_rate"],
        address_rate=flags["address_rate"],
        connections=_connections_allowed(flags["connections"]),
        address_connections=flags["address_connections"],
    )
    return Options(
        host=flags["host"],
        port=flags["port"],
        public_urls=flags["public_url"],
        trusted_proxies=flags["trusted_proxy"],
        tls=_tls(flags["tls_cert"], flags["tls_key"]),
        metrics_token=os.environ.get("HMSYNC_RELAY_METRICS_TOKEN"),
        limits=limits,
    )


def _tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key:
            raise RelayError("--tls-key was given alone.", "Add --tls-cert.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError as error:
        raise RelayError(
            f"The TLS certificate or its key cannot be loaded: {error}.",
            "Pass a PEM chain as --tls-cert, and its unencrypted key as --tls-key.",
        ) from error
    return context


def _connections_allowed(wanted: int) -> int:
    """Raises the limit on open files as far as is needed and allowed."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = wanted + SPARE_FILES
    if hard != resource.RLIM_INFINITY:
        files = min(files, hard)
    if soft != resource.RLIM_INFINITY and soft < files:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
        except (ValueError, OSError):  # macOS has a ceiling below the hard limit that it reports.
            files = soft
    allowed = min(wanted, max(files - SPARE_FILES, files // 2))
    if allowed < wanted:
        level = logging.DEBUG if wanted == Limits.connections else logging.WARNING
        log.log(level, "connections capped by the open file limit", extra={"connections": allowed})
    return allowed


def _stop_signal() -> asyncio.Event:
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        # Unlike loop.add_signal_handler, this also works on Windows.
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
    return stopped


async def _first_token(database: Database) -> str | None:
    async with database.write() as transaction:
        await transaction.lock_schema()
        if await tokens.listed(transaction):
            return None
        return await tokens.issue(transaction, "first", tokens.SPACES_DEFAULT, int(time.time()))
