"""Models behind an HTTP API, in OpenAI's format or Anthropic's."""

import os
import re
import time
from contextlib import closing
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from hmsync.lifecycle.errors import ModelFailed, PromptTooLong
from hmsync.lifecycle.llm.replies import ANSWER_BYTES_MAX, CHECK_SETTINGS, error_message, excerpt
from hmsync.net.http import HttpClient, Peer, Reply
from hmsync.settings.lifecycle import LlmSettings

# Enough for a session's statements, and no more than the smallest of Anthropic's models allows.
ANSWER_TOKENS_MAX = 4096
_ATTEMPTS = 3
_FIRST_WAIT_SECONDS = 0.5
_TRANSIENT = (408, 429, 500, 502, 503, 504, 529)
# As llama.cpp, OpenAI, vLLM and Anthropic put it.
_TOO_LONG = re.compile(r"context (?:size|length|window)|prompt is too long", re.IGNORECASE)
_API = Peer(
    "model's server", "llm", ModelFailed, ANSWER_BYTES_MAX, idempotent=False, proxy_plain_http=False
)


class Endpoint(NamedTuple):
    url: str
    key_variable: str


ENDPOINTS = {
    "openai": Endpoint("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "deepseek": Endpoint("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "ollama": Endpoint("http://127.0.0.1:11434/v1", ""),
    "anthropic": Endpoint("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
}


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    """Anthropic's whole reply, or the message in one of OpenAI's choices."""

    content: str | list[_Part] | None
    stop_reason: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


def ask_endpoint(settings: LlmSettings, seconds: float, prompt: str) -> str:
    """The model's answer, within `seconds` for all attempts together."""
    if not settings.model:
        raise ModelFailed("No model is named.", CHECK_SETTINGS)
    base, key = _address(settings), _api_key(settings)
    request: dict[str, Any] = {
        "model": settings.model,
        "messages": [{"role": "user", "content": prompt}],
    }
    if settings.provider == "anthropic":
        route, headers = "/messages", {"x-api-key": key, "anthropic-version": "2023-06-01"}
        request["max_tokens"] = ANSWER_TOKENS_MAX
    else:
        route, headers = "/chat/completions", {"Authorization": f"Bearer {key}"} if key else {}
    with closing(HttpClient(_API, seconds, settings.ca_file)) as client:
        reply = _post(client, base, route, headers, request, time.monotonic() + seconds)
    if reply.status != 200:
        raise _refusal(base, reply, key, prompt)
    return _answer(base, reply.body, settings.provider)


def _address(settings: LlmSettings) -> str:
    url = (settings.url or ENDPOINTS[settings.provider].url).rstrip("/")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.hostname:
        raise ModelFailed(f"{url} is not an HTTP address.", CHECK_SETTINGS)
    return parts.geturl()


def _api_key(settings: LlmSettings) -> str:
    # A vendor's own key is never sent to another address unless the settings name it.
    usual = "" if settings.url else ENDPOINTS[settings.provider].key_variable
    variable = settings.key_variable or usual
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        raise ModelFailed(f"{variable} holds no API key.", "Set it in the environment.")
    return key


def _post(
    client: HttpClient,
    base: str,
    route: str,
    headers: dict[str, str],
    request: object,
    deadline: float,
) -> Reply:
    """Tries again while the server is busy, if the wait that it asks for ends by the deadline."""
    headers, body = {"Content-Type": "application/json", **headers}, msgspec.json.encode(request)
    reply = client.post(base, route, headers, body, deadline)
    for retry in range(_ATTEMPTS - 1):
        wait = reply.retry_after or _FIRST_WAIT_SECONDS * 2**retry
        if reply.status not in _TRANSIENT or time.monotonic() + wait >= deadline:
            break
        time.sleep(wait)
        reply = client.post(base, route, headers, body, deadline)
    return reply


def _refusal(base: str, reply: Reply, key: str, prompt: str) -> ModelFailed:
    said = error_message(reply.body.decode(errors="replace"))
    said = excerpt(said.replace(key, "[key]") if key else said, prompt)
    problem = f"{base} answered HTTP {reply.status}{said and f': {said}'}."
    if reply.status == 400 and _TOO_LONG.search(said):
        return PromptTooLong(problem, "Give the model a larger context, or choose another.")
    if reply.status in (401, 403):
        next_step = "Check the API key, and that it may use this model."
    elif reply.status in _TRANSIENT:
        next_step = "Try again later, and check the account's quota."
    else:
        next_step = CHECK_SETTINGS
    return ModelFailed(problem, next_step)


def _answer(base: str, body: bytes, provider: str) -> str:
    try:
        if provider == "anthropic":
            message = msgspec.json.decode(body, type=_Message)
            ending = message.stop_reason
        else:
            choice = msgspec.json.decode(body, type=_Completion).choices[0]
            message, ending = choice.message, choice.finish_reason
    except (msgspec.DecodeError, UnicodeError, IndexError) as error:
        raise ModelFailed(f"{base} did not answer as a chat API does.", CHECK_SETTINGS) from error
    if ending in ("length", "max_tokens", "model_context_window_exceeded"):
        raise ModelFailed(
            "Its answer was cut off at the limit on tokens.",
            "Choose a model with a larger context, or one that reasons less before it answers.",
        )
    return message.text
