"""Ways to reach a language model. Each is a function from a prompt to the model's answer."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import msgspec

from hmsync.lifecycle.errors import ModelFailed
from hmsync.settings.lifecycle import LlmSettings

LanguageModel = Callable[[str], str]

ANSWER_BYTES_MAX = 1_000_000
ANSWER_TOKENS_MAX = 2048
# Set for a command, so that an agent run as the model does not record the prompt as a session.
NESTED_VARIABLE = "HMSYNC_INSIDE_LLM"
CHECK_SETTINGS = "Check the [llm] section of settings.toml."


class Endpoint(NamedTuple):
    url: str
    key_variable: str


ENDPOINTS = {
    "openai": Endpoint("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "deepseek": Endpoint("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "ollama": Endpoint("http://127.0.0.1:11434/v1", ""),
    "anthropic": Endpoint("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
}


class _Message(msgspec.Struct):
    content: str


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class _Block(msgspec.Struct):
    text: str = ""


class _AnthropicReply(msgspec.Struct):
    content: list[_Block]


def chosen_model(settings: LlmSettings) -> LanguageModel | None:
    """The model that the settings name, or None while it is off."""
    if settings.provider == "off":
        return None
    if settings.provider == "command":
        return partial(_ask_command, settings)
    return partial(_ask_endpoint, settings)


def _ask_endpoint(settings: LlmSettings, prompt: str) -> str:
    if not settings.model:
        raise ModelFailed("No model is named.", CHECK_SETTINGS)
    base = (settings.url or ENDPOINTS[settings.provider].url).rstrip("/")
    key = _api_key(settings)
    request = {"model": settings.model, "messages": [{"role": "user", "content": prompt}]}
    try:
        if settings.provider == "anthropic":
            headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
            limited = {**request, "max_tokens": ANSWER_TOKENS_MAX}
            body = _post(f"{base}/messages", headers, limited, settings.timeout_seconds)
            blocks = msgspec.json.decode(body, type=_AnthropicReply).content
            return "".join(block.text for block in blocks)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        body = _post(f"{base}/chat/completions", headers, request, settings.timeout_seconds)
        return msgspec.json.decode(body, type=_Completion).choices[0].message.content
    except (msgspec.DecodeError, UnicodeError, IndexError) as error:
        raise ModelFailed(f"{base} did not answer as a chat API does.", CHECK_SETTINGS) from error


def _api_key(settings: LlmSettings) -> str:
    # A vendor's own key is never sent to another address unless the settings name it.
    usual = "" if settings.url else ENDPOINTS[settings.provider].key_variable
    variable = settings.key_variable or usual
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        raise ModelFailed(f"{variable} holds no API key.", "Set it in the environment.")
    return key


def _post(url: str, headers: dict[str, str], payload: object, timeout: float) -> bytes:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    if not url.startswith(("http://", "https://")):
        raise ModelFailed(f"{url} is not an HTTP address.", CHECK_SETTINGS)
    try:
        request = Request(url, msgspec.json.encode(payload), {"Content-Type": "application/json"})
        for name, value in headers.items():
            request.add_unredirected_header(name, value)
        with urlopen(request, timeout=timeout) as response:
            return bytes(response.read(ANSWER_BYTES_MAX))
    except HTTPError as error:
        error.close()
        raise ModelFailed(f"{url} answered HTTP {error.code}.", CHECK_SETTINGS) from error
    except (OSError, HTTPException, ValueError) as error:
        raise ModelFailed(f"{url} did not answer ({error}).", CHECK_SETTINGS) from error


def _ask_command(settings: LlmSettings, prompt: str) -> str:
    if not settings.command:
        raise ModelFailed("No command is named.", CHECK_SETTINGS)
    name, *arguments = settings.command
    program = shutil.which(name)
    if program is None:
        raise ModelFailed(f"The command {name} was not found.", CHECK_SETTINGS)
    try:
        # An empty folder keeps an agent away from whatever project we were started in.
        with tempfile.TemporaryDirectory(
            ignore_cleanup_errors=True,
        ) as folder:
            finished = subprocess.run(
                [os.path.abspath(program), *arguments],  # noqa: PTH100 - keeps a venv's link
                input=prompt,
                capture_output=True,
                encoding="utf-8",
                timeout=settings.timeout_seconds,
                cwd=folder,
                env={**os.environ, NESTED_VARIABLE: "1"},
            )
    except subprocess.TimeoutExpired as error:
        problem = f"{name} did not answer within {settings.timeout_seconds:g} s."
        raise ModelFailed(problem, CHECK_SETTINGS) from error
    except (OSError, ValueError) as error:
        raise ModelFailed(f"{name} could not be used ({error}).", CHECK_SETTINGS) from error
    if finished.returncode:
        raise ModelFailed(f"{name} exited with status {finished.returncode}.", CHECK_SETTINGS)
    return finished.stdout[:ANSWER_BYTES_MAX]
