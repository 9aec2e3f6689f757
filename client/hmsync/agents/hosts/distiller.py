"""Choosing a host's own model to summarise sessions with. Only the user's yes turns it on."""

from collections.abc import Iterable
from pathlib import Path

from hmsync.agents.hosts.catalog import Host
from hmsync.agents.hosts.formats import rewrite
from hmsync.agents.hosts.formats.toml_text import Toml
from hmsync.agents.hosts.machine import Machine
from hmsync.api.services.places import SETTINGS_FILE, write_private

# Each program's name is also its name as a provider.
_PROGRAMS = {"claude-code": "claude", "codex": "codex", "gemini": "gemini"}


def usable_program(hosts: Iterable[Host], machine: Machine) -> str | None:
    programs = (_PROGRAMS[host.name] for host in hosts if host.name in _PROGRAMS)
    return next(filter(machine.has_program, programs), None)


def terms(program: str, calls_per_day: int) -> str:
    return (
        f"hmsync can have {program} summarise your sessions. When one ends or goes quiet, it runs "
        f"`{program}` once, with no tools, to write the title, the handoff, and lasting rules, "
        "decisions and lessons.\n"
        "It sends: that session's prompts, replies, commands and file names, less credentials and "
        "<private> text, and up to 30 related memories. They come from any of your agents, and go "
        f"to the model provider that {program} is signed in to.\n"
        "It costs: up to about 20,000 tokens of your plan or API credit for each call, and makes "
        f"at most {calls_per_day} calls a day."
    )


def turn_on(home: Path, program: str) -> None:
    path = home / SETTINGS_FILE
    text = path.read_text("utf-8-sig") if path.exists() else ""
    settings = Toml().load(text)
    llm = settings.setdefault("llm", {})
    llm["provider"] = program
    llm.pop("model", None)  # It was an earlier provider's.
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(path.resolve(), rewrite(Toml(), text, settings).encode())
