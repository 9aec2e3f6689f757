"""The system's keyring, which may be absent, may fail, and may never answer."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

WAIT_SECONDS_MAX = 10.0
_AT_A_TERMINAL_SECONDS_MAX = 120.0  # the system may be asking the person for their password
_SERVICE = "hmsync"
_is_unlimited = ContextVar("is_unlimited", default=False)


class KeyringUnavailable(Exception):
    """Carries the reason as a clause, such as "the keyring did not answer"."""


@contextmanager
def waiting_without_limit() -> Iterator[None]:
    """For the background process, which can wait until the person answers the system's prompt."""
    token = _is_unlimited.set(True)
    try:
        yield
    finally:
        _is_unlimited.reset(token)


def read(account: str) -> str:
    import keyring

    secret = _bounded(lambda: keyring.get_password(_SERVICE, account))
    if secret is None:
        raise KeyringUnavailable("the keyring says that it does not have the key")
    return secret


def write(account: str, secret: str) -> None:
    import keyring

    _bounded(lambda: keyring.set_password(_SERVICE, account, secret))
    if read(account) != secret:
        raise KeyringUnavailable("the keyring did not keep the key")


def delete(account: str) -> None:
    import keyring

    _bounded(lambda: keyring.delete_password(_SERVICE, account))


def _bounded(call: Callable[[], T]) -> T:
    from keyring.errors import NoKeyringError

    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # each back end has exceptions of its own
            outcome.set_exception(error)

    # Not an executor: those are joined at exit, and this thread may never end.
    threading.Thread(target=run, name="hmsync-keyring", daemon=True).start()
    seconds = _AT_A_TERMINAL_SECONDS_MAX if os.isatty(0) else WAIT_SECONDS_MAX
    try:
        return outcome.result(None if _is_unlimited.get() else seconds)
    except TimeoutError:
        reason = f"the keyring did not answer within {seconds:g} seconds"
    except NoKeyringError:
        reason = "there is no keyring here"
    except Exception as error:
        reason = f"the keyring failed ({type(error).__name__})"
    raise KeyringUnavailable(reason)
