"""The wizard's first part: asking how this device should connect, until that has worked."""

from collections.abc import Callable
from dataclasses import replace

import click

from hmsync.cli.commands import joining
from hmsync.cli.commands.joining import Way
from hmsync.cli.session import Session
from hmsync.cli.syncing import report_lines
from hmsync.cli.text import counted, dim, one_line, plain
from hmsync.model.errors import HmsyncError
from hmsync.model.memory import PERSONAL
from hmsync.model.pairing import Offer
from hmsync.model.sync_reports import Connection

_ATTEMPTS_MAX = 3  # at one way, before the choice is offered again
_NO_RELAY = "No relay yet? `hmsync-relay serve --data DIR --port 8750` starts one."


def choose(question: str, choices: list[str], default: int) -> int:
    """Counts from 1."""
    rows = "".join(f"  {number}  {choice}\n" for number, choice in enumerate(choices, 1))
    click.echo(f"{question}\n\n{rows}", err=True)
    numbers = click.IntRange(1, len(choices))
    return int(click.prompt("Choose", type=numbers, default=default, err=True))


def complain(session: Session, error: HmsyncError) -> None:
    session.note(f"\n{click.style('That did not work.', fg='red')} {plain(str(error))}\n")


class ConnectionQuestions:
    """`given` came from flags. An answer that has been typed is the default after a failure."""

    def __init__(self, session: Session, given: Way) -> None:
        from hmsync.api.services.folders import synced_folders

        self._session, self._given = session, given
        self._relay, self._folder, self._name = given.relay, given.folder, given.name
        self._synced = sorted(synced_folders(), key=lambda folder: not folder.in_use)

    def ask(self) -> Connection | None:
        """None if the person chooses to leave things as they are."""
        while way := self._choose_way():
            for _ in range(_ATTEMPTS_MAX):
                try:
                    return way()
                except HmsyncError as error:
                    complain(self._session, error)
        return None

    def _choose_way(self) -> Callable[[], Connection] | None:
        store = self._session.store
        found = f" ({one_line(self._synced[0].provider)} was found)" if self._synced else ""
        folder, join = f"sync through a folder, with no server{found}", "I have a code"
        connected = [space.name for space in store.spaces() if space.id]
        ways: dict[str, Callable[[], Connection] | None] = {
            "It is my first device: sync through a relay": self._start_on_relay,
            f"{join}, from my other device or from a team": self._join,
            "My other devices are lost: use my recovery key": self._recover,
            f"It is my first device: {folder}": self._start_in_folder,
            "Not now: keep my memory on this device": None,
        }
        question = "How should this device connect?"
        default = 2 if self._synced and self._synced[0].in_use else 4 if self._synced else 1
        if connected:
            lines = ["This device is already connected.", *report_lines(store.sync().relays), ""]
            self._session.note("\n".join(lines))
            question, default = "Should that change?", 1
            ways = {"No: go on to agents and further devices": None, join: self._join}
            ways[f"Also {folder}"] = self._start_in_folder
            if PERSONAL not in connected:
                ways["Also sync my own memory through a relay"] = self._start_on_relay
        return list(ways.values())[choose(question, list(ways), default) - 1]

    def _start_on_relay(self) -> Connection:
        if not self._relay:
            self._session.note(dim(_NO_RELAY))
        relay = self._ask_relay()
        token = _prompt("The relay's sign-up token", hidden=True)
        return self._connect(relay=relay, token=token, name=self._ask_name())

    def _start_in_folder(self) -> Connection:
        folder, is_first = self._ask_folder(), self._session.store.spaces()[0].id is None
        return self._connect(folder=folder, name=self._ask_name() if is_first else None)

    def _recover(self) -> Connection:
        place = _prompt("Relay address, or the path of the synced folder", self._relay)
        is_folder = place.startswith(("/", "~", ".", "\\")) or place[1:3] == ":\\"
        where = {"folder": place} if is_folder else {"relay": self._checked_relay(place)}
        words = _prompt("Recovery key (the words, with spaces between them)")
        return self._connect(words=words, **where)

    def _join(self) -> Connection:
        from hmsync.api.services.folders import code_needs_folder
        from hmsync.api.services.syncing import is_code_for_own_device

        self._session.note(dim("`hmsync pair` or `hmsync invite` shows one on the other device."))
        code, relay = _read_code(_prompt("Invite code"))
        if joining.is_short(code):
            return self._join_by_words(code, relay)
        folder = self._ask_folder() if code_needs_folder(code) else None
        if is_code_for_own_device(code):
            self._confirm_own_device("This code adds a device to its maker's own.")
            return self._connect(folder=folder, code=code, name=self._given.name)
        return self._connect(folder=folder, code=code, name=self._ask_name())

    def _join_by_words(self, code: str, relay: str | None) -> Connection:
        from hmsync.api.services.pairing import check_spelling

        def check(offer: Offer) -> None:
            if offer.own_device:
                whose = one_line(f"{offer.name} on {offer.device_name}")
                self._confirm_own_device(f"This code adds a device to those of {whose}.")

        check_spelling(code)
        way = Way(relay or self._ask_relay(), code=code, allow_http=self._given.allow_http)
        return joining.join_by_words(self._session, way, self._ask_name, check)

    def _connect(self, **answers: str | None) -> Connection:
        way = replace(Way(allow_http=self._given.allow_http), **answers)  # type: ignore[arg-type]
        return joining.connect(self._session, way)

    def _confirm_own_device(self, what: str) -> None:
        """A teammate who forgets --space makes a code that would take this device's memories."""
        if own := self._session.store.count(space=PERSONAL):
            seen = f"They will see the {counted(own, 'memory', 'memories')} here."
            self._session.confirm(f"{what} {seen} Did you make it yourself?", yes=False)

    def _ask_relay(self) -> str:
        while True:
            try:
                return self._checked_relay(_prompt("Relay address", self._relay))
            except HmsyncError as error:
                complain(self._session, error)

    def _checked_relay(self, typed: str) -> str:
        from hmsync.api.services.pairing import relay_address

        self._relay = relay_address(joining.with_scheme(typed), allow_http=self._given.allow_http)
        return self._relay

    def _ask_folder(self) -> str:
        for found in self._synced:
            self._session.note(dim(one_line(f"{found.provider} syncs {found.path}")))
        usual = str(self._synced[0].path) if self._synced else None
        self._folder = _prompt(
            "A folder that is synced between your devices", self._folder or usual
        )
        return self._folder

    def _ask_name(self) -> str:
        from hmsync.api.services.pairing import person_name

        while not self._name:
            try:
                typed = _prompt("Your name, as others will see it", joining.login_name())
                self._name = person_name(typed)
            except HmsyncError as error:
                complain(self._session, error)
        return self._name


def _read_code(typed: str) -> tuple[str, str | None]:
    """A code and its relay, also from the whole command that the other device showed."""
    before, _, text = typed.rpartition("--code ")
    code, relay = joining.split_code(text)
    flagged = before.partition("--relay ")[2].split()
    return code, relay or (flagged[0].strip("'") if flagged else None)


def _prompt(question: str, default: str | None = None, *, hidden: bool = False) -> str:
    return str(click.prompt(question, default=default, hide_input=hidden, err=True)).strip()
