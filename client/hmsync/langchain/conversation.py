"""What people have said in a run, and the memories that hold it."""

import hashlib
from collections.abc import Sequence
from itertools import dropwhile, takewhile

import msgspec
from langchain_core.messages import BaseMessage, HumanMessage

from hmsync.api.application_store import ApplicationStore
from hmsync.model.memory import Memory
from hmsync.model.redaction import is_off_the_record, redact, without_private

SOURCE = "langchain"

_RECENT_MESSAGES_MAX = 100


class Conversation:
    def __init__(self, messages: Sequence[BaseMessage], thread: object) -> None:
        self._messages = messages
        self.session = None if thread is None else str(thread)

    @property
    def awaits_first_answer(self) -> bool:
        """Whether the model has yet to respond to what a person said last."""
        spoken = (message for message in reversed(self._messages) if message.type != "system")
        return _is_from_a_person(next(spoken, None))

    def latest(self) -> list[str]:
        """The texts that opened this turn."""
        backwards = dropwhile(lambda m: not _is_from_a_person(m), reversed(self._messages))
        return _texts(list(takewhile(lambda m: m.type in ("human", "system"), backwards))[::-1])

    def save(self, store: ApplicationStore, project: str | None, space: str) -> list[Memory]:
        """Only this turn: a replayed history must not bring back what has been erased."""
        origin = {"project": project, "space": space, "session": self.session, "source": SOURCE}
        return store.add_many(
            # A retry gives a message a new id, so its words name it.
            {"text": text, "kind": "exchange", "speaker": "user", **origin}
            | {"key": key_for("message", project, self.session, text)}
            for text in self.latest()
            if not is_off_the_record(text)
        )

    def in_view(self, store: ApplicationStore) -> list[Memory]:
        """The saved copies of messages that the model can still read for itself."""
        texts = _texts(self._messages[-_RECENT_MESSAGES_MAX:])
        saved = store.list(kind="exchange", source=SOURCE, session=self.session, limit=len(texts))
        return [memory for memory in saved if memory.text in texts]


def key_for(*parts: str | None) -> str:
    return f"{SOURCE}:{hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()}"


def _is_from_a_person(message: BaseMessage | None) -> bool:
    # Other middleware writes its summaries as human messages, and marks them.
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _texts(messages: Sequence[BaseMessage]) -> list[str]:
    texts = (
        without_private(str(message.text)) for message in messages if _is_from_a_person(message)
    )
    return [redact(text) for text in texts if text.strip()]
