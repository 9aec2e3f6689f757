"""The calls of `Store` for layers 0 and 1, which stay on this device."""

from hmsync.api.base import Calls
from hmsync.lifecycle.arguments import checked
from hmsync.model.drafts import parse_draft
from hmsync.model.kinds import Layer
from hmsync.model.memory import Memory


class ShortTermCalls(Calls):
    def sense(self, text: str, *, session: str | None = None, project: str | None = None) -> Memory:
        """Put a raw signal in a ring of the last 64. Rehearsal makes it a working item."""
        draft = parse_draft({"text": text, "session": session, "project": project})
        return self._device.lifecycle.short_term.put(self._scope, Layer.SENSORY, draft)

    def hold(
        self,
        text: str,
        *,
        session: str | None = None,
        project: str | None = None,
        importance: float | None = None,
    ) -> Memory:
        """Put an item in a session's working memory. An eighth makes the stalest an episode."""
        given = {"text": text, "session": session, "project": project, "importance": importance}
        return self._device.lifecycle.short_term.put(self._scope, Layer.WORKING, parse_draft(given))

    def rehearse(self, id: str) -> Memory:
        """Attend to a short-term item. Three rehearsals make a working item an episode."""
        return self._device.lifecycle.short_term.rehearse(id, self._scope)

    def release(self, session: str | None = None, *, keep: bool = True) -> list[Memory]:
        """Empty a session's working memory, keeping its items as episodes unless told not to."""
        checked(session=session, keep=keep)
        return self._device.lifecycle.short_term.release(self._scope, session, keep)
