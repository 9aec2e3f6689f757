"""Gathers what a reader finds, in order, into turns."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from hmsync.model.exchanges import FILES_MAX, Turn, spare_after
from hmsync.transcripts import words
from hmsync.transcripts.actions import Action, add_work


class Header(Struct, omit_defaults=True):
    """What the lines so far say about a session. A reader that resumes starts from it."""

    session: str = ""
    folder: str = ""  # the first, so that a session keeps one project
    remote: str = ""
    branch: str = ""
    is_subagent: bool = False
    spare: int = 0  # characters of room for work that the turns so far have left unused
    changed: list[int] = []  # checksums of the names of the files that they changed last
    in_task: bool = False  # Codex is between a task's start and its end
    withholding: bool = False  # until the person's next prompt
    has_private: bool = False  # so the host's title and summary may repeat what is private


class RecordedTurn(Struct, kw_only=True):
    """A turn and where it is from. Its paths are still as the host gave them."""

    turn: Turn = field(default_factory=Turn)
    host: str
    session: str = ""
    id: str = ""  # the same in every copy of the transcript; none if the host gives no ids
    at: datetime | None = None
    folder: str = ""
    remote: str = ""
    withheld: bool = False  # off the record, so `turn` is empty
    has_private: bool = False  # this turn or an earlier one is withheld, or has private text
    spare: int = 0  # as in the header, before this turn
    steps: int = 0  # how much of the turn has been seen; more is a later state of it
    asked: list[str] = []  # each of the person's messages
    # 0.1.0 keyed an exchange by its raw prompt, and imported each message under its own key.
    raw_prompt: str = ""
    old_prompt_key: str = ""
    old_reply_keys: list[str] = []

    @property
    def has_exact_time(self) -> bool:
        """Some transcripts give only the minute, or the time at which the session began."""
        return self.at is not None and self.host not in ("cursor", "specstory")

    def answers(self, prompt: str) -> bool:
        """Whether this is the turn of a prompt that a hook was given."""
        if words.is_withheld(prompt):
            return self.withheld
        if plan := words.plan_in(prompt):
            return plan.split() == self.turn.plan.split()
        if said := words.own_words(prompt).split():
            return any(said == message.split() for message in self.asked)
        return not self.raw_prompt

    def with_reply(self, reply: str) -> "RecordedTurn":
        """Completed with a reply that the transcript may not hold yet."""
        turn, reply = self.turn, words.agent_words(reply)
        if self.withheld or not reply or turn.reply.endswith(reply):
            return self
        is_remark = turn.reply and not reply.startswith(turn.reply)
        remarks = [*turn.remarks, turn.reply] if is_remark else turn.remarks
        return replace(
            self,
            turn=replace(turn, reply=reply, remarks=remarks),
            steps=self.steps + 1,
            has_private=self.has_private or words.has_private_text(reply),
        )


class TurnBuilder:
    """A reader calls one method for each thing that happened, and takes the finished turns."""

    def __init__(self, host: str, header: Header) -> None:
        self.host = host
        self.header = header
        self.current: RecordedTurn | None = None
        self.turns_begun = 0
        self.header_at_start = replace(header)  # of the current turn
        self._finished: list[RecordedTurn] = []
        self._actions: list[Action] = []
        self._message_id = ""
        self._is_stopped = False

    def prompt(self, text: str, id: str = "", at: datetime | None = None, key: str = "") -> None:
        """A message in the person's place. It begins a turn, unless it is only a wrapper."""
        said, plan, withheld = words.own_words(text), words.plan_in(text), words.is_withheld(text)
        if not (said or plan or withheld):
            self.notice(id, at, mid_turn=not words.is_notice(text))
            return
        if withheld or not words.is_bare_command(said):
            self.header.withholding = withheld
        self.header.has_private |= withheld or words.has_private_text(text)
        recorded = self._begin(id and digest(id, said or plan), at)
        recorded.raw_prompt, recorded.old_prompt_key = text, key
        recorded.asked, recorded.turn.plan = [said] if said else [], plan

    def interject(self, text: str, id: str = "", at: datetime | None = None) -> None:
        """Words typed while the agent works. The turn's reply answers them too."""
        if self.current is None or words.is_withheld(text):
            self.prompt(text, id, at)
        elif (said := words.own_words(text)) and said not in self.current.asked:
            self.header.has_private |= words.has_private_text(text)
            self._step().asked.append(said)
            self._demote_reply()

    def notice(self, id: str = "", at: datetime | None = None, *, mid_turn: bool = False) -> None:
        """The host speaks, so what follows answers nobody. With `mid_turn`, work may go on."""
        is_working = self.current and not self.current.turn.reply and not self._is_stopped
        if not (mid_turn and is_working):
            self._begin(id and digest(id), at)

    def say(
        self,
        text: str,
        id: str = "",
        at: datetime | None = None,
        *,
        message: str = "",
        key: str = "",
    ) -> None:
        """The agent's words. Parts of one `message` are joined; the last words are the reply."""
        if not (said := words.agent_words(text)):
            return
        if self.current is None:
            self.notice(id, at)
        recorded = self._step()
        turn, is_same = recorded.turn, bool(message) and message == self._message_id
        self.header.has_private |= words.has_private_text(said)
        if key and not is_same:
            recorded.old_reply_keys.append(key)
        if not (is_same and turn.reply):
            self._demote_reply()
            turn.reply = said
        elif not turn.reply.endswith(said):
            turn.reply += f"\n\n{said}"
        self._message_id = message

    def remark(self, text: str) -> None:
        if self.current:
            self._step().turn.remarks.append(text)

    def act(self, action: Action | None = None) -> None:
        """The agent uses a tool, so what it said last was not its reply."""
        if self.current:
            self._step()
            self._demote_reply()
            self._actions += [action] if action else []

    def stop(self) -> None:
        """The person interrupted the agent."""
        self._is_stopped = True

    def take(self) -> list[RecordedTurn]:
        finished, self._finished = self._finished, []
        return finished

    def finish(self) -> None:
        """Ends the current turn."""
        if (recorded := self.current) is None:
            return
        self.current, turn = None, recorded.turn
        add_work(turn, self._actions)
        self._add_committed(turn)
        turn.prompt = "\n\n".join(recorded.asked)
        recorded.has_private = self.header.has_private
        if recorded.withheld:
            recorded = replace(recorded, turn=Turn(), asked=[], raw_prompt="")
        self.header.spare = spare_after(recorded.turn, recorded.spare)
        self._finished.append(recorded)

    def _add_committed(self, turn: Turn) -> None:
        """A file belongs to the turn that commits it only if no turn was seen to change it."""
        known = [*self.header.changed, *map(_name_checksum, turn.files)]
        committed = (path for action in self._actions for path in action.committed)
        turn.files += [path for path in committed if _name_checksum(path) not in known]
        self.header.changed = list(dict.fromkeys(known))[-FILES_MAX:]

    def _begin(self, id: str, at: datetime | None) -> RecordedTurn:
        self.finish()
        header = self.header
        self.turns_begun += 1
        self.header_at_start = replace(header)
        self._actions, self._message_id, self._is_stopped = [], "", False
        self.current = RecordedTurn(
            host=self.host,
            session=header.session,
            id=id,
            at=at,
            folder=header.folder,
            remote=header.remote,
            spare=header.spare,
            withheld=header.withholding,
        )
        return self._step()

    def _step(self) -> RecordedTurn:
        assert self.current is not None
        self.current.steps += 1
        self.current.turn.branch = self.header.branch or None
        return self.current

    def _demote_reply(self) -> None:
        if self.current and (turn := self.current.turn).reply:
            turn.remarks.append(turn.reply)
            turn.reply = ""


def recorded_from_events(
    host: str,
    session: str,
    prompt: str,
    reply: str,
    actions: Iterable[Action] = (),
    *,
    at: datetime | None = None,
    folder: str = "",
    branch: str | None = None,
) -> RecordedTurn:
    """The turn that hooks saw, for a host whose transcript is missing or does not hold it."""
    builder = TurnBuilder(host, Header(session, folder, branch=branch or ""))
    builder.prompt(prompt, at=at)
    for action in actions:
        builder.act(action)
    builder.say(reply)
    builder.finish()
    return builder.take()[0]


def _name_checksum(path: str) -> int:
    return zlib.crc32(re.split(r"[/\\]", path)[-1].encode(errors="replace"))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]
