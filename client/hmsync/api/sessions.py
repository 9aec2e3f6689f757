"""The calls of `Store` that look back at agents' work."""

from datetime import datetime

from msgspec.structs import replace

from hmsync.api.base import Calls
from hmsync.lifecycle import statements
from hmsync.model.checks import check_count, check_label
from hmsync.model.errors import InvalidInput
from hmsync.model.memory import Memory
from hmsync.model.sessions import (
    USEFUL_TAG,
    WRONG_TAG,
    SessionDetail,
    SessionSummary,
    Shown,
    Verdict,
)
from hmsync.recall import files, sessions, shown
from hmsync.recall.projects import full_name


class SessionCalls(Calls):
    def sessions(
        self,
        *,
        project: str | None = None,
        branch: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = 20,
        offset: int = 0,
    ) -> list[SessionSummary]:
        """Agents' sessions that did anything in that place and time, the last active first."""
        filters = self._filters(
            {"project": project, "branch": branch, "since": since, "until": until}
        )
        check_count("limit", 0 if limit is None else limit)
        check_count("offset", offset)
        core = self._synced_device().core
        name = project and full_name(core, project, self._scope)
        return sessions.latest(core, replace(filters, project=name), limit, offset)

    def session(self, id: str) -> SessionDetail:
        """One session, with its exchanges and what was learned. The start of its id will do."""
        _check_given("id", id)
        return sessions.detail(self._synced_device().core, id, self._scope)

    def why(self, file: str, *, project: str | None = None, limit: int = 50) -> list[Memory]:
        """Lasting memories about a file, then the exchanges that changed it, the newest first.

        `file` is a path within the repository, or the end of one.
        """
        _check_given("file", file)
        check_count("limit", limit)
        filters, core = self._filters({"project": project}), self._synced_device().core
        name = project and full_name(core, project, self._scope)
        path = file.replace("\\", "/").removeprefix("./")
        return files.about(core, path, replace(filters, project=name, with_projectless=True), limit)

    def shown(self, session: str | None = None) -> list[Shown]:
        """What hooks on this device put before a session, by default the latest, in order."""
        check_label("session", session)
        return shown.listed(self._owner_device().core, session)

    def mark(self, id: str, verdict: Verdict | None) -> Memory:
        """Say that a memory was "useful" or "wrong" where it was shown. None takes that back.

        A useful one ranks higher. A wrong one ranks lower, and is no longer shown unasked.
        """
        if verdict not in ("useful", "wrong", None):
            raise InvalidInput(
                f"`verdict` cannot be {verdict!r:.40}.", 'Give "useful" or "wrong".', "verdict"
            )
        device, place = self._device, self._find(id)
        wanted = {"useful": {USEFUL_TAG}, "wrong": {WRONG_TAG}, None: set()}[verdict]
        with device.core.ledger.batch():
            held = {USEFUL_TAG, WRONG_TAG}.intersection(device.core.writer.state(place).tags)
            if held != wanted:
                device.core.writer.change(
                    place, added={"tags": (*wanted - held,)}, removed={"tags": (*held - wanted,)}
                )
            if USEFUL_TAG in wanted - held:
                statements.confirm(device.core, place)
                device.lifecycle.recalls.use(place)
        return self._memory(place)


def _check_given(name: str, value: str | None) -> None:
    check_label(name, "" if value is None else value)
