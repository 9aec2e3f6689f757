"""`AsyncStore`: a `Store` whose calls are awaited, and run off the event loop."""

import asyncio
import copy
import functools
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar

from hmsync.model.errors import StoreClosed
from hmsync.model.filters import Scope, parse_scope
from hmsync.model.times import Clock
from hmsync.store import Store

P = ParamSpec("P")
T = TypeVar("T", covariant=True)


class _Call(Protocol[P, T]):
    """A method of `Store`. Unlike `Callable`, this matches one that takes `**filters`."""

    def __call__(_, self: Store, *arguments: P.args, **options: P.kwargs) -> T: ...


def _awaited(
    call: _Call[P, T],
) -> Callable[Concatenate["AsyncStore", P], Coroutine[Any, Any, T]]:
    @functools.wraps(call)
    async def method(self: "AsyncStore", /, *arguments: P.args, **options: P.kwargs) -> T:
        return await asyncio.to_thread(lambda: call(self.blocking, *arguments, **options))

    return method


class _Opener:
    """Opens one store on first use, in whichever thread that is."""

    def __init__(self, home: str | os.PathLike[str] | None, clock: Clock | None) -> None:
        self._home, self._clock = home, clock
        self._lock = threading.Lock()
        self._store: Store | None = None
        self._is_closed = False

    def store(self) -> Store:
        with self._lock:
            if self._is_closed:
                raise StoreClosed("This store has been closed.", "Open another.")
            self._store = self._store or Store(self._home, self._clock)
            return self._store

    def close(self) -> None:
        with self._lock:
            store, self._store, self._is_closed = self._store, None, True
        if store:
            store.close()


class AsyncStore:
    """Every call of `Store`, to be awaited. It opens on `async with`, or at the first call.

    A call that is cancelled once it has begun still runs to its end, so a write is never half done.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, clock: Clock | None = None
    ) -> None:
        self._opener = _Opener(home, clock)
        self._scopes: tuple[Scope, ...] = ()

    @property
    def blocking(self) -> Store:
        """The `Store` underneath, for its properties and for whatever takes one."""
        store = self._opener.store()
        for scope in self._scopes:
            store = store.for_user(scope.user, namespace=scope.namespace)
        return store

    def for_user(self, name: str, *, namespace: str = "") -> Self:
        """As `Store.for_user`. It is not awaited."""
        confined = copy.copy(self)
        confined._scopes = (*self._scopes, parse_scope(name, namespace))
        return confined

    async def close(self) -> None:
        if not self._scopes:
            await asyncio.to_thread(self._opener.close)

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._opener.store)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    # The everyday calls are named, so that type checkers know their arguments and results.
    add = _awaited(Store.add)
    add_many = _awaited(Store.add_many)
    add_messages = _awaited(Store.add_messages)
    get = _awaited(Store.get)
    list = _awaited(Store.list)
    count = _awaited(Store.count)
    edit = _awaited(Store.edit)
    forget = _awaited(Store.forget)
    restore = _awaited(Store.restore)
    history = _awaited(Store.history)
    search = _awaited(Store.search)
    related = _awaited(Store.related)
    context = _awaited(Store.context)
    brief = _awaited(Store.brief)
    index = _awaited(Store.index)
    sleep = _awaited(Store.sleep)
    wake_summary = _awaited(Store.wake_summary)
    sync = _awaited(Store.sync)
    stats = _awaited(Store.stats)

    def __getattr__(self, name: str) -> Any:
        member = None if name.startswith("_") else getattr(Store, name, None)
        if member is None:
            raise AttributeError(f"'AsyncStore' object has no attribute {name!r}")
        if name in ("langchain", "langgraph") or not inspect.isfunction(member):
            return getattr(self.blocking, name)
        return functools.partial(_awaited(member), self)
