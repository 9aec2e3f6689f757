"""The `[sleep]` and `[llm]` sections. Choices that every device must share are policies instead."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Provider = Literal["off", "openai", "deepseek", "ollama", "anthropic", "command"]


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
    command: tuple[str, ...] = ()
    timeout_seconds: Annotated[float, Meta(gt=0, le=600)] = 30.0
    calls_per_sleep: Annotated[int, Meta(ge=1, le=10_000)] = 50
