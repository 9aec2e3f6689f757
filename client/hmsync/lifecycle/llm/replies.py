"""Reads what a model, or the program or server in front of it, sent back."""

import json
import re
from typing import TypeVar

import msgspec

from hmsync.lifecycle.errors import ModelFailed
from hmsync.model.redaction import redact

Answer = TypeVar("Answer")

ANSWER_BYTES_MAX = 1_000_000
CHECK_SETTINGS = "Check the [llm] section of settings.toml."
TRY_ANOTHER = "Try again, or try another model."

_EXCERPT_CHARS_MAX = 300
_ECHO_WORDS = 4
_OBJECTS_TRIED_MAX = 50
_THINKING = re.compile(r"\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL)


def parse_answer(text: str, shape: type[Answer]) -> Answer:
    """The last JSON object of that shape, whatever reasoning, fence or remark surrounds it."""
    if thinking := _THINKING.match(text):
        text = text[thinking.end() :]
    decoder, answers, end = json.JSONDecoder(strict=False), [], 0
    for _ in range(_OBJECTS_TRIED_MAX):
        if (start := text.find("{", end)) < 0:
            break
        end = start + 1
        try:
            value, end = decoder.raw_decode(text, start)
            # Through msgspec's own encoder, which refuses lone surrogates.
            answers.append(msgspec.json.decode(msgspec.json.encode(value), type=shape))
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue
    if not answers:
        raise ModelFailed("Its answer was not the JSON that was asked for.", TRY_ANOTHER)
    return answers[-1]


def error_message(body: str) -> str:
    """The `message` of an API's error, however it is nested, or else the whole body."""
    try:
        value = msgspec.json.decode(body)
    except (msgspec.DecodeError, RecursionError):
        value = None
    while isinstance(value, dict):
        value = value.get("error") or value.get("message") or value.get("detail")
    return value if isinstance(value, str) else body


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def excerpt(error: str, prompt: str) -> str:
    """An error's words, fit for a log: one short line with no secret, and none of the prompt."""
    words = one_line(redact(error[: 20 * _EXCERPT_CHARS_MAX])).split()
    sent = " ".join(prompt.split())
    for start in range(len(words) - _ECHO_WORDS + 1):
        if " ".join(words[start : start + _ECHO_WORDS]) in sent:
            # The word before may hold the start of the echo, behind a quotation mark.
            words[max(0, start - 1) :] = ["…"]
            break
    return " ".join(words)[:_EXCERPT_CHARS_MAX].rstrip(".")
