"""Has the language model read sessions that are over, and says how that is going."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from hmsync.api.base import Calls
from hmsync.api.services.exchanges import Exchanges
from hmsync.api.services.handoffs import Handoffs
from hmsync.lifecycle import policies
from hmsync.lifecycle.errors import ModelFailed, PromptTooLong
from hmsync.lifecycle.llm import clients
from hmsync.lifecycle.llm.processes import Interrupted, Limit
from hmsync.lifecycle.llm.related import related_memories
from hmsync.lifecycle.llm.replies import CHECK_SETTINGS
from hmsync.lifecycle.llm.session_prompt import SessionPrompt, write_prompt
from hmsync.lifecycle.llm.waiting import SessionQueue, Waiting
from hmsync.model.errors import NotFound
from hmsync.model.filters import OWNER, Filters
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.reports import Check
from hmsync.settings.lifecycle import HOST_PROVIDERS, SESSION_CHARS_MIN

if TYPE_CHECKING:
    from hmsync.lifecycle.llm.session_answer import SessionAnswer

_LOCK_FILE = "model.lock"
_EXCHANGES_MAX = 500  # the latest of a session
_CHECK = "Language model"


class Distilled(Struct, frozen=True):
    session: str
    title: str
    handoff: Memory | None  # None if the session has moved on during the call
    memories: list[Memory]
    dropped: int  # statements that failed a check


class Distiller:
    """A session keeps its offline handoff and statements until a call succeeds."""

    def __init__(self, store: Calls) -> None:
        self._store = store
        self._core = store._owner_device().core
        self._settings = self._core.settings.llm
        self._queue = SessionQueue(self._core)
        self.is_on = self._settings.provider != "off" and self._settings.calls_per_day > 0

    def request(self, session: str) -> None:
        """Queue a session that has ended or gone quiet."""
        if self.is_on:
            self._queue.add(session)

    def run_due(self, stop: threading.Event | None = None) -> list[Distilled]:
        """Work through the queue, which is slow. A failure is left for `checks` to report."""
        done: list[Distilled] = []
        if self.is_on and self._queue.due() and not self._is_held_back():
            with suppress(ModelFailed), self._only_caller(0):
                for waiting in self._queue.due():
                    if self._is_held_back() or (stop and stop.is_set()):
                        break
                    done += filter(None, [self._distil(waiting, stop)])
        return done

    def run_now(self, session: str | None = None) -> Iterator[Distilled]:
        """One session, or all that wait, without the delays. Raises `ModelFailed`."""
        if not self.is_on:
            raise ModelFailed("No language model reads sessions.", CHECK_SETTINGS)
        if session is not None:
            self._required_exchanges(session)
            self._queue.add(session)
        with self._only_caller(self._settings.session_timeout_seconds):
            for waiting in self._queue.due(early=True):
                if session in (None, waiting.session) and (done := self._distil(waiting, None)):
                    yield done

    def prompt(self, session: str) -> str:
        """What a call for this session would send."""
        exchanges, seen = self._required_exchanges(session), self._queue.seen(session)
        return self._prompt(exchanges, seen, self._settings.session_chars).text

    def try_model(self) -> None:
        """Ask a test question, which holds no memory. Raises `ModelFailed`."""
        from hmsync.lifecycle.llm.advisor import Advisor

        limit = Limit(self._settings.session_timeout_seconds)
        advisor = Advisor(partial(clients.ask, self._settings, limit))
        with self._only_caller(limit.seconds):
            advisor.describe("The nightly backup starts at 02:00.")
        if advisor.failure:
            raise advisor.failure
        self._queue.clear_failure()

    def checks(self) -> list[Check]:
        """For `doctor`. It calls no model."""
        if not self.is_on:
            return []
        provider, usage = self._settings.provider, self._queue.usage()
        waiting = len(self._queue.due(early=True))
        waits = f"Sessions that wait for it: {waiting:,}."
        if provider in HOST_PROVIDERS and not shutil.which(provider):
            problem = f"The command {provider} was not found. {waits}"
            return [Check(_CHECK, "warning", problem, f"Put it on PATH. {CHECK_SETTINGS}")]
        if usage.problem and waiting:
            next_step = f"{usage.next_step} `hmsync llm distill` tries again at once."
            return [Check(_CHECK, "warning", f"{usage.problem} {waits}", next_step)]
        if waiting and (cap := self._cap_reached()):
            return [Check(_CHECK, "warning", f"{cap.problem} {waits}", cap.next_step)]
        calls = f"{len(usage.calls):,} of {self._settings.calls_per_day:,} calls in the last day"
        return [Check(_CHECK, "ok", f"{provider}, with {calls}. {waits}")]

    def _distil(self, waiting: Waiting, stop: threading.Event | None) -> Distilled | None:
        """None if there is nothing new to read."""
        exchanges = self._exchanges(waiting.session)
        if not exchanges:
            self._queue.remove(waiting.session)
            return None
        if _lengths(exchanges) == waiting.seen:
            self._queue.finish(waiting, waiting.seen)
            return None
        if cap := self._cap_reached():
            raise cap
        self._queue.count_call()
        try:
            answer = self._ask(exchanges, waiting.seen, stop)
        except Interrupted:
            raise
        except ModelFailed as failure:
            self._queue.postpone(waiting, failure)
            raise
        self._queue.clear_failure()
        return self._keep(waiting, exchanges, answer)

    def _ask(
        self, exchanges: list[Memory], seen: dict[str, int], stop: threading.Event | None
    ) -> "SessionAnswer":
        """A prompt that is too long for the model, as for most local ones, is halved."""
        from hmsync.lifecycle.llm.session_answer import read_answer

        limit = Limit(self._settings.session_timeout_seconds, stop)
        chars_max = self._settings.session_chars
        while True:
            prompt = self._prompt(exchanges, seen, chars_max)
            try:
                return read_answer(clients.ask(self._settings, limit, prompt.text), prompt)
            except PromptTooLong:
                if (size := min(chars_max, len(prompt.text))) <= SESSION_CHARS_MIN:
                    raise
                chars_max = max(size // 2, SESSION_CHARS_MIN)

    def _keep(
        self, waiting: Waiting, read: list[Memory], answer: "SessionAnswer"
    ) -> Distilled | None:
        from hmsync.lifecycle.statements import store_statements

        session, handoff = waiting.session, None
        with self._core.db.write() as connection:
            before, now = (
                {m.id: m.text for m in each} for each in (read, self._exchanges(session))
            )
            if not before.items() <= now.items():
                return None  # The answer may hold what has been erased since, so it is asked again.
            if before == now:
                handoffs = Handoffs(self._store)
                handoff = handoffs.write(session, answer.title, answer.handoff, by_model=True)
            policy = policies.in_force(connection, OWNER)
        statements = answer.statements if policy["sleep.extract"] else []
        if policy["sleep.corrections"] != "auto":
            statements = [replace(statement, replaces=None) for statement in statements]
        memories = store_statements(self._core, OWNER, statements)
        self._queue.finish(waiting, _lengths(read))
        return Distilled(session, answer.title, handoff, memories, answer.dropped)

    def _prompt(
        self, exchanges: list[Memory], seen: dict[str, int], chars_max: int
    ) -> SessionPrompt:
        related = related_memories(self._core.reader, self._store._owner_device().recall, exchanges)
        return write_prompt(exchanges, seen, related, chars_max)

    def _exchanges(self, session: str) -> list[Memory]:
        """Oldest first. Private and paused turns were never stored, so they cannot be sent."""
        filters = Filters(space=PERSONAL, session=session, kind="exchange")
        is_off = Exchanges(self._store).is_capture_off
        latest = self._core.reader.matching(filters, _EXCHANGES_MAX)
        return [exchange for exchange in reversed(latest) if not is_off(exchange.project)]

    def _required_exchanges(self, session: str) -> list[Memory]:
        if exchanges := self._exchanges(self._store._filters({"session": session}).session or ""):
            return exchanges
        raise NotFound(f"No session {session!r:.80} is recorded.", "See `hmsync session list`.")

    def _cap_reached(self) -> ModelFailed | None:
        if len(self._queue.usage().calls) < self._settings.calls_per_day:
            return None
        return ModelFailed(
            f"The day's {self._settings.calls_per_day:,} calls are used up.",
            "Wait, or raise `calls_per_day` under [llm] in settings.toml.",
        )

    def _is_held_back(self) -> bool:
        return bool(self._queue.usage().retry_at or self._cap_reached())

    @contextmanager
    def _only_caller(self, timeout: float) -> Iterator[None]:
        """One call at a time, among all of this device's threads and processes."""
        from filelock import FileLock, Timeout

        try:
            with FileLock(self._core.home / _LOCK_FILE, timeout=timeout):
                yield
        except Timeout:
            raise ModelFailed("Another call to the model is running.", "Try again later.") from None


def _lengths(exchanges: list[Memory]) -> dict[str, int]:
    return {exchange.id: len(exchange.text) for exchange in exchanges}
