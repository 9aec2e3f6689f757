"""The `[sleep]` and `[llm]` sections. Choices that every device must share are policies instead."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Provider = Literal[
    "off", "claude", "codex", "gemini", "openai", "deepseek", "ollama", "anthropic", "command"
]
# Coding agents' own programs, which are already signed in to a model.
HOST_PROVIDERS = ("claude", "codex", "gemini")
SESSION_CHARS_MIN = 8_000


class SleepSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """When this device sleeps by itself."""

    automatic: bool = True
    idle_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 120.0


class LlmSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The optional language model. It is off until chosen, since it is sent memory text."""

    provider: Provider = "off"
    model: str = ""
    url: str = ""
    # The name of the variable that holds the API key, so that settings.toml holds no secret.
    key_variable: str = ""
    ca_file: str = ""
    command: tuple[str, ...] = ()
    timeout_seconds: Annotated[float, Meta(gt=0, le=600)] = 30.0
    calls_per_sleep: Annotated[int, Meta(ge=1, le=10_000)] = 50
    # These bound the calls that distil sessions, which are few and long.
    session_timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 180.0
    session_chars: Annotated[int, Meta(ge=SESSION_CHARS_MIN, le=1_000_000)] = 60_000
    calls_per_day: Annotated[int, Meta(ge=0, le=10_000)] = 20
