"""The demo's steps. Everything that it shows, it has just done."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

import click
from msgspec import Struct

from hmsync import transfer
from hmsync.api.services.agent_context import AgentContext, Place
from hmsync.api.services.warm_up import warm_up
from hmsync.cli.demo import coding
from hmsync.cli.demo.stage import DemoFailed, LoopbackRelay, throwaway_device
from hmsync.cli.syncing import require_in_sync
from hmsync.cli.text import counted, dim, one_line, plain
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
    briefing: str
    file_note: str


def tell(notes: list[str], questions: list[str], say: Say) -> Outcome:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="hmsync-demo-")))
        relay = LoopbackRelay(folder / "relay")
        stack.callback(relay.stop)
        laptop = stack.enter_context(throwaway_device(folder / "laptop"))
        desktop = stack.enter_context(throwaway_device(folder / "desktop"))

        _work(laptop, relay, folder, say)
        briefing, file_note = _continue(laptop, desktop, say)
        received = _share_notes(laptop, desktop, notes, say)
        answers = [_ask(desktop, question, say) for question in questions]
        merged = _edit_apart(laptop, desktop, relay, say)
        laptop.close()
        desktop.close()
        relay.stop()
        relay_bytes, readable = _inspect(relay, [*notes, coding.PROMPT, *merged.splitlines()], say)
    say("\nThe relay and both devices are gone. Start your own memory with `hmsync add`.")
    return Outcome(
        len(notes), received, answers, merged, relay_bytes, readable, briefing, file_note
    )


def _heading(text: str) -> str:
    return "\n" + click.style(text, bold=True)


def _work(laptop: Store, relay: LoopbackRelay, folder: Path, say: Say) -> None:
    relay.start()
    say(_heading(f"1. A laptop keeps an agent's session, and syncs through {relay.url}"))
    say(f"   {click.style(coding.PROMPT, fg='cyan')}")
    warm_up(laptop, rerank=False, show_progress=sys.stderr.isatty())
    transfer.import_path(laptop, coding.save_transcript(folder), project=coding.PROJECT)
    laptop.sleep()
    require_in_sync(laptop.connect(relay.url, token=relay.token).sync)


def _continue(laptop: Store, desktop: Store, say: Say) -> tuple[str, str]:
    require_in_sync(desktop.join(laptop.invite().code).sync)
    context, place = AgentContext(desktop), Place("tuesday", coding.PROJECT, coding.BRANCH)
    say(_heading("2. A desktop joins by invite code. An agent that starts there is told"))
    say(indent(plain(briefing := context.at_start(place)), "   "))
    say(_heading(f"   And when it opens {coding.FILE}"))
    say(indent(plain(file_note := context.on_file(place, coding.FILE)), "   "))
    return briefing, file_note


def _share_notes(laptop: Store, desktop: Store, notes: list[str], say: Say) -> int:
    before = desktop.count()
    added = laptop.add_many({"text": note} for note in notes)
    if not laptop.index_status().problem:
        laptop.index()
    _sync(laptop, desktop)
    received = desktop.count() - before
    say(
        _heading(
            f"3. The laptop stores more. The desktop gets {counted(received, 'note')}, and asks"
        )
    )
    for memory in added[:_NOTES_SHOWN]:
        say(f"   {dim(memory.short_id)}  {one_line(memory.title)}")
    return received


def _ask(desktop: Store, question: str, say: Say) -> Answer:
    hits = desktop.search(question, limit=1, kind="note")
    answer = hits[0].memory.text if hits else None
    say(f"   {click.style(one_line(question), fg='cyan')}")
    say(f"     {one_line(title_of(answer)) if answer else dim('Nothing matches.')}")
    return Answer(question, answer)


def _edit_apart(laptop: Store, desktop: Store, relay: LoopbackRelay, say: Say) -> str:
    plan = laptop.add(_PLAN)
    _sync(laptop, desktop)
    relay.stop()
    say(_heading("4. The relay goes down, and both edit the same memory"))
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
    say(_heading("5. The relay comes back, and both edits are kept"))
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
    say(_heading("6. What the relay's disk holds"))
    for name, content in files.items():
        say(f"   {name}, {len(content):,} bytes")
    # SQLite fills a page from its end, so the end of the file is stored content.
    sample = max(files.values(), key=len).rstrip(b"\0")[-96:-64]
    say(f"   {dim(sample.hex(' ', 4))}")
    say(f"   Searched it for {counted(len(probes), 'line')} of theirs: {readable} found.")
    return len(disk), readable
