"""settings.toml: every choice that a user can make, with its default.

Read `Settings`, below, first. Each module defines one or two of the file's sections.
"""

import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from hmsync.model.checks import Tags
from hmsync.model.errors import InvalidInput
from hmsync.settings.agents import AgentsSettings
from hmsync.settings.lifecycle import LlmSettings, SleepSettings
from hmsync.settings.recall import DEFAULT_EMBEDDER, RecallSettings
from hmsync.settings.sync import SyncSettings


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    kinds: Tags = ()
    recall: RecallSettings = field(default_factory=RecallSettings)
    sleep: SleepSettings = field(default_factory=SleepSettings)
    llm: LlmSettings = field(default_factory=LlmSettings)
    sync: SyncSettings = field(default_factory=SyncSettings)
    agents: AgentsSettings = field(default_factory=AgentsSettings)


def load_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Settings)
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        problem = str(error).replace("`$.", "`")
        raise InvalidInput(f"{path}: {problem}.", "Correct or remove that setting.") from None


def for_job(settings: Settings) -> Settings:
    """A job always syncs, never sleeps by itself, and downloads no model unless one is named."""
    embedder = settings.recall.embedder
    return replace(
        settings,
        recall=replace(
            settings.recall, embedder="none" if embedder == DEFAULT_EMBEDDER else embedder
        ),
        sleep=replace(settings.sleep, automatic=False),
        sync=replace(settings.sync, automatic=True),
    )
