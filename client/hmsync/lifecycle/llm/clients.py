"""Turns the settings into a language model: a function from a prompt to its answer."""

from collections.abc import Callable
from functools import partial

from hmsync.lifecycle.errors import ModelFailed
from hmsync.lifecycle.llm import hosts, processes
from hmsync.lifecycle.llm.processes import Limit
from hmsync.lifecycle.llm.replies import CHECK_SETTINGS, excerpt
from hmsync.settings.lifecycle import HOST_PROVIDERS, LlmSettings

LanguageModel = Callable[[str], str]


def chosen_model(settings: LlmSettings) -> LanguageModel | None:
    """The model for sleep's many small questions, or None.

    A host's program gets none of them: it is slow to start, and spends its owner's plan.
    """
    if settings.provider == "off" or settings.provider in HOST_PROVIDERS:
        return None
    return partial(ask, settings, Limit(settings.timeout_seconds))


def ask(settings: LlmSettings, limit: Limit, prompt: str) -> str:
    """One call to the provider, which must not be "off". Raises `ModelFailed`."""
    if settings.provider in HOST_PROVIDERS:
        return hosts.ask_host(settings, limit, prompt)
    if settings.provider == "command":
        return _ask_command(settings, limit, prompt)
    from hmsync.lifecycle.llm.endpoints import ask_endpoint

    return ask_endpoint(settings, limit.seconds, prompt)


def _ask_command(settings: LlmSettings, limit: Limit, prompt: str) -> str:
    if not settings.command:
        raise ModelFailed("No command is named.", CHECK_SETTINGS)
    with processes.scratch_folder() as folder:
        finished = processes.run(settings.command, prompt, limit, folder)
    if finished.status:
        said = excerpt(finished.errors.strip().rpartition("\n")[2], prompt)
        raise ModelFailed(
            f"{settings.command[0]} exited with status {finished.status}{said and f': {said}'}.",
            CHECK_SETTINGS,
        )
    return finished.output
