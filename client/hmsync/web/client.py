"""A thin client for `hmsync serve`, with the calls, results and errors of `Store`."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode

import msgspec
import urllib3

from hmsync.api.services.reports import SleepMode, SleepReport, WakeSummary
from hmsync.model.checks import meta_to_json
from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.model.memory import Hit, Memory, Tree
from hmsync.model.reports import Stats
from hmsync.model.sessions import SessionDetail, SessionSummary, Shown, Verdict
from hmsync.web.errors import ErrorBody, ServerFailed, revive
from hmsync.web.requests import Text

T = TypeVar("T")

_Memories = list[Memory]
_Hits = list[Hit]
_Sessions = list[SessionSummary]
_Shown = list[Shown]
_CONNECTIONS_KEPT = 16


class Client:
    """Safe to use from many threads. `request` reaches the routes that have no method here."""

    def __init__(self, url: str, token: str, *, timeout: float = 60) -> None:
        self._url = url.rstrip("/")
        self._audience: dict[str, str] = {}
        self._http = urllib3.PoolManager(
            headers={
                "Authorization": f"Bearer {token.strip()}",
                "Content-Type": "application/json",
            },
            timeout=timeout,
            retries=False,
            maxsize=_CONNECTIONS_KEPT,
        )

    def for_user(self, name: str, *, namespace: str = "") -> Self:
        """A client that reaches only this end user's memories."""
        if self._audience:
            raise NotAllowed("This client is already confined to a user.", "Use the first client.")
        if not isinstance(name, str) or not name:
            raise InvalidInput("`user` must be a name.", "Pass a string that is not empty.", "user")
        confined = copy.copy(self)
        confined._audience = {"user": name, "namespace": namespace}  # noqa: SLF001
        return confined

    def add(self, text: str, **fields: Any) -> Memory:
        return self.request("POST", "/memories", Memory, text=text, **_given(fields))

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> _Memories:
        return self.request("POST", "/batch", _Memories, memories=[*map(_given, items)])

    def get(self, id: str) -> Memory:
        return self.request("GET", _memory_path(id), Memory)

    def list(self, **filters: Any) -> _Memories:
        """One page: 100 memories unless `limit` says otherwise, from `offset`."""
        return self.request("GET", "/memories", _Memories, **filters)

    def edit(self, id: str, **fields: Any) -> Memory:
        return self.request("PATCH", _memory_path(id), Memory, **fields)

    def forget(self, id: str, *, purge: bool = False, version: str | None = None) -> Memory:
        return self.request("DELETE", _memory_path(id), Memory, purge=purge, version=version)

    def restore(self, id: str) -> Memory:
        return self.request("POST", f"{_memory_path(id)}/restore", Memory)

    def history(self, id: str) -> _Memories:
        return self.request("GET", f"{_memory_path(id)}/history", _Memories)

    def tree(self, id: str, *, depth: int = 100) -> Tree:
        return self.request("GET", f"{_memory_path(id)}/tree", Tree, depth=depth)

    def related(self, id: str, *, limit: int = 10) -> _Memories:
        hits = self.request("GET", f"{_memory_path(id)}/related", _Hits, limit=limit)
        return [hit.memory for hit in hits]

    def search(self, query: str, **options: Any) -> _Hits:
        return self.request("POST", "/search", _Hits, query=query, **_given(options))

    def context(self, prompt: str, **options: Any) -> str:
        return self.request("POST", "/context", Text, prompt=prompt, **options).text

    def brief(self, project: str | None = None, **options: Any) -> str:
        return self.request("GET", "/brief", Text, project=project, **options).text

    def sessions(self, **options: Any) -> _Sessions:
        return self.request("GET", "/sessions", _Sessions, **options)

    def session(self, id: str) -> SessionDetail:
        return self.request("GET", f"/sessions/{quote(id, safe='')}", SessionDetail)

    def why(self, file: str, **options: Any) -> _Memories:
        return self.request("GET", "/why", _Memories, file=file, **options)

    def shown(self, session: str | None = None) -> _Shown:
        return self.request("GET", "/shown", _Shown, session=session)

    def mark(self, id: str, verdict: Verdict | None) -> Memory:
        return self.request("POST", f"{_memory_path(id)}/mark", Memory, verdict=verdict)

    def unconfirmed(self, **options: Any) -> _Memories:
        return self.request("GET", "/unconfirmed", _Memories, **options)

    def confirm(self, id: str) -> Memory:
        return self.request("POST", f"{_memory_path(id)}/confirm", Memory)

    def reject(self, id: str) -> Memory:
        return self.request("POST", f"{_memory_path(id)}/reject", Memory)

    def sleep(self, mode: SleepMode = "deep", *, dry_run: bool = False) -> SleepReport:
        return self.request("POST", "/sleep", SleepReport, mode=mode, dry_run=dry_run)

    def wake_summary(self, **options: Any) -> WakeSummary:
        return self.request("GET", "/wake-summary", WakeSummary, **options)

    def stats(self) -> Stats:
        return self.request("GET", "/stats", Stats)

    def request(self, method: str, path: str, shape: type[T], /, **fields: Any) -> T:
        """Call the route at `path` under /v1, and read its answer as `shape`."""
        query, body = _encode(method, fields, self._audience)
        try:
            response = self._http.request(method, f"{self._url}/v1{path}?{query}", body=body)
        except urllib3.exceptions.HTTPError as error:
            raise ServerFailed(
                f"No answer came from {self._url}: {error}.",
                "Check that `hmsync serve` runs there.",
            ) from error
        try:
            if response.status == 200:
                return msgspec.json.decode(response.data, type=shape)
            raise revive(msgspec.json.decode(response.data, type=ErrorBody).error)
        except msgspec.DecodeError:
            raise ServerFailed(
                f"{self._url} answered with HTTP {response.status}, but not as hmsync does.",
                "Check the address, and any proxy before it.",
            ) from None

    def close(self) -> None:
        self._http.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _encode(
    method: str, fields: Mapping[str, Any], audience: Mapping[str, str]
) -> tuple[str, bytes | None]:
    """The query string and the body."""
    if fields.get("meta"):
        meta_to_json(fields["meta"])  # JSON would turn NaN into null without a word
    try:
        if method in ("POST", "PATCH"):
            return urlencode(audience), msgspec.json.encode(fields)
        pairs = msgspec.to_builtins(_given(fields)).items()
        return urlencode([*audience.items(), *pairs], doseq=True), None
    except (TypeError, UnicodeEncodeError) as error:
        raise InvalidInput(f"That cannot be sent: {error}.", "Pass plain values.") from None


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _memory_path(id: str) -> str:
    return f"/memories/{quote(id, safe='')}"
