"""A route is a typed function. Its annotations validate requests and make its description."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from msgspec import Struct

from hmsync.model.errors import HmsyncError, InvalidInput
from hmsync.store import Store
from hmsync.web.reading import Query, read_body, read_query
from hmsync.web.requests import Audience, Batch, Nothing

F = TypeVar("F", bound=Callable[..., Any])

PREFIX = "/v1"


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    function: Callable[..., Any]
    request: type[Struct]
    response: Any
    for_users: bool  # whether `user` and `namespace` may confine it

    @property
    def name(self) -> str:
        return self.function.__name__.removesuffix("_")

    @property
    def path_fields(self) -> list[str]:
        return re.findall(r"\{(\w+)", self.path)

    @property
    def has_body(self) -> bool:
        """Otherwise `request` is read from the query string."""
        return self.method in ("POST", "PATCH")

    def read(self, query: Query, body: bytes) -> tuple[Audience, Struct]:
        naming = Audience.__struct_fields__ if self.for_users else ()
        audience = read_query([pair for pair in query if pair[0] in naming], Audience)
        rest = [pair for pair in query if pair[0] not in naming]
        if self.has_body:
            read_query(rest, Nothing)
            return audience, read_body(body, self.request)
        if body:
            raise InvalidInput(
                f"`body` is not read by {self.method}.",
                "Put its fields in the query string.",
                "body",
            )
        return audience, read_query(rest, self.request)

    def call(
        self, store: Store, audience: Audience, path: Mapping[str, str], request: Struct
    ) -> object:
        arguments = {} if self.request is Nothing else {"request": request}
        confined = _confined(store, audience)
        try:
            return self.function(confined, **path, **arguments)
        except HmsyncError as error:
            error.field = self._field_at_fault(error)
            raise

    def _field_at_fault(self, error: HmsyncError) -> str | None:
        """The store names its own argument. Failing that, the fault is with what the path names."""
        if self.request is Batch and error.item is not None:
            return ".".join(filter(None, [f"memories[{error.item}]", error.field]))
        if error.field and error.field.partition("[")[0] in (
            *self.request.__struct_fields__,
            "body",
        ):
            return error.field
        if self.path_fields:
            return self.path_fields[0]
        return "body" if self.has_body and isinstance(error, InvalidInput) else None


class Routes(list[Route]):
    def on(self, method: str, path: str, *, for_users: bool = True) -> Callable[[F], F]:
        """Declare a function of the store, the path's fields and, if it takes any, a `request`."""

        def declare(function: F) -> F:
            hints = get_type_hints(function)
            request = hints.get("request", Nothing)
            self.append(Route(method, PREFIX + path, function, request, hints["return"], for_users))
            return function

        return declare


def _confined(store: Store, audience: Audience) -> Store:
    if audience.user is not None:
        return store.for_user(audience.user, namespace=audience.namespace or "")
    if audience.namespace is not None:
        raise InvalidInput(
            "`user` is missing, though a namespace is given.", "Name the user.", "user"
        )
    return store
