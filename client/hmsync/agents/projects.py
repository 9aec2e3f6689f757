"""Which project an agent is working in, and whether its conversations are recorded."""

import os
from pathlib import Path

from hmsync.api.services.places import SETTINGS_FILE, project_at, write_private
from hmsync.model.projects import short_name
from hmsync.settings import Settings, load_settings


def current_project() -> str | None:
    """`HMSYNC_PROJECT`, else the project of the folder that this process was started for."""
    folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd())
    return os.environ.get("HMSYNC_PROJECT") or project_at(folder)


def is_captured(project: str | None, settings: Settings) -> bool:
    names = {project, short_name(project or "")}
    return settings.agents.capture and names.isdisjoint(settings.agents.capture_off)


def set_capture(home: Path, project: str, *, on: bool) -> None:
    from hmsync.agents.hosts.formats import rewrite
    from hmsync.agents.hosts.formats.toml_text import Toml  # Hooks have no time to import tomlkit.

    path = home / SETTINGS_FILE
    listed = load_settings(path).agents.capture_off
    others = [name for name in listed if name not in (project, short_name(project))]
    text = path.read_text("utf-8-sig") if path.exists() else ""
    settings = Toml().load(text)
    settings.setdefault("agents", {})["capture_off"] = others if on else [*others, project]
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(path.resolve(), rewrite(Toml(), text, settings).encode())
