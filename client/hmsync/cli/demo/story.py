"""The demo's steps. Everything that it shows, it has just done."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from msgspec import Struct

from hmsync.api.inside import Inside
from hmsync.cli.demo.stage import DemoFailed, LoopbackRelay, throwaway_device
from hmsync.cli.syncing import require_in_sync
from hmsync.cli.text import counted, dim, one_line
from hmsync.model.memory import title_of
from hmsync.store import Store

Say = Callable[[str], None]

_NOTES_SHOWN = 6
_PROBE_BYTES_MIN = 12  # anything shorter could turn up in ciphertext by chance
_PROBES_MAX = 200
_PLAN = "Release plan\nFreeze: Monday\nShip: Wednesday"
_LAPTOP_EDIT = ("Freeze: Monday", "Freeze: Tuesday")
_DESKTOP_EDIT = ("Ship: Wednesday", "Ship: Thursday")


class Answer(Struct):
    question: str
    answer: str | None


class Outcome(Struct):
    stored: int
    received: int
    answers: list[Answer]
    merged: str
    relay_bytes: int
    readable_on_relay: int


def tell(notes: list[str], questions: list[str], say: Say) -> Outcome:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="hmsync-demo-")))
        relay = LoopbackRelay(folder / "relay")
        stack.callback(relay.stop)
        laptop = stack.enter_context(throwaway_device(folder / "laptop"))
        desktop = stack.enter_context(throwaway_device(folder / "desktop"))

        _remember(laptop, relay, notes, say)
        received = _join(laptop, desktop, say)
        answers = [_ask(desktop, question, say) for question in questions]
        merged = _edit_apart(laptop, desktop, relay, say)
        laptop.close()
        desktop.close()
        relay.stop()
        relay_bytes, readable = _inspect(relay, [*notes, *merged.splitlines()], say)
    say("\nThe relay and both devices are gone. Start your own memory with `hmsync add`.")
    return Outcome(len(notes), received, answers, merged, relay_bytes, readable)


def _heading(text: str) -> str:
    return "\n" + click.style(text, bold=True)


def _remember(laptop: Store, relay: LoopbackRelay, notes: list[str], say: Say) -> None:
    relay.start()
    say(_heading(f"1. A laptop stores {counted(len(notes), 'note')}, and connects to {relay.url}"))
    for memory in laptop.add_many({"text": note} for note in notes)[:_NOTES_SHOWN]:
        say(f"   {dim(memory.short_id)}  {one_line(memory.title)}")
    Inside(laptop).warm(show_progress=sys.stderr.isatty())
    if not laptop.index_status().problem:
        laptop.index()
    require_in_sync(laptop.connect(relay.url, token=relay.token).sync)


def _join(laptop: Store, desktop: Store, say: Say) -> int:
    require_in_sync(desktop.join(laptop.invite().code).sync)
    received = desktop.count()
    say(_heading(f"2. A desktop joins by invite code, gets {counted(received, 'note')}, and asks"))
    return received


def _ask(desktop: Store, question: str, say: Say) -> Answer:
    hits = desktop.search(question, limit=1)
    answer = hits[0].memory.text if hits else None
    say(f"   {click.style(one_line(question), fg='cyan')}")
    say(f"     {one_line(title_of(answer)) if answer else dim('Nothing matches.')}")
    return Answer(question, answer)


def _edit_apart(laptop: Store, desktop: Store, relay: LoopbackRelay, say: Say) -> str:
    plan = laptop.add(_PLAN)
    _sync(laptop, desktop)
    relay.stop()
    say(_heading("3. The relay goes down, and both edit the same memory"))
    for name, device, change in (
        ("laptop", laptop, _LAPTOP_EDIT),
        ("desktop", desktop, _DESKTOP_EDIT),
    ):
        edited = device.edit(plan.id, text=_PLAN.replace(*change))
        say(f"   {name:8} {' / '.join(edited.text.splitlines())}")
    relay.start()
    _sync(laptop, desktop, laptop)
    merged = laptop.get(plan.id).text
    if desktop.get(plan.id).text != merged:
        raise DemoFailed("The two devices did not come to hold the same text.")
    say(_heading("4. The relay comes back, and both edits are kept"))
    say(f"   {'both':8} {' / '.join(merged.splitlines())}")
    return merged


def _sync(*devices: Store) -> None:
    for device in devices:
        require_in_sync(device.sync())


def _inspect(relay: LoopbackRelay, texts: list[str], say: Say) -> tuple[int, int]:
    files = relay.files()
    disk = b"".join(files.values())
    probes = [probe for text in texts if len(probe := text.encode()) >= _PROBE_BYTES_MIN]
    probes = probes[-_PROBES_MAX:]
    readable = sum(probe in disk for probe in probes)
    say(_heading("5. What the relay's disk holds"))
    for name, content in files.items():
        say(f"   {name}, {len(content):,} bytes")
    # SQLite fills a page from its end, so the end of the file is stored content.
    sample = max(files.values(), key=len).rstrip(b"\0")[-96:-64]
    say(f"   {dim(sample.hex(' ', 4))}")
    say(f"   Searched it for {counted(len(probes), 'line')} of theirs: {readable} found.")
    return len(disk), readable
