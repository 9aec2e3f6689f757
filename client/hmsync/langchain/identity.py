"""Whose memory a run reaches. The application decides that; nothing that the model says does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from hmsync.api.application_store import ApplicationStore
from hmsync.model.errors import InvalidInput, NotAllowed

_UNNAMED = object()


@dataclass(frozen=True)
class Identity:
    store: ApplicationStore
    namespace: str | None
    identify: Callable[[Any], object] | None

    def store_for(self, context: Any) -> ApplicationStore:
        named = self._named_in(context)
        if named is _UNNAMED and self.namespace is None and self.identify is None:
            return self.store
        user = _as_name(named)
        if self.store.user is None:
            return self.store.for_user(user, namespace=self.namespace or "")
        if user != self.store.user:
            raise NotAllowed(
                "The run's context names another user than the one that `for_user` was given.",
                "Build the middleware from the whole store to serve several users.",
            )
        return self.store

    def _named_in(self, context: Any) -> object:
        if context is None:
            return _UNNAMED
        if self.identify:
            return self.identify(context)
        if isinstance(context, Mapping):
            return context.get("user_id", _UNNAMED)
        return getattr(context, "user_id", _UNNAMED)


def _as_name(user: object) -> str:
    # `str` of anything else could be one name for many people, as "None" would be.
    if isinstance(user, str | int | UUID) and not isinstance(user, bool) and user != "":
        return str(user)
    raise InvalidInput(
        "The run's context names no user.",
        'Invoke the agent with context={"user_id": ...}: a string, an integer or a UUID.',
    )
