"""Reads a turn's failed commands: which are worth tracking, and when one has passed. Pure."""

import re

from hmsync.model.exchanges import Failure, Turn
from hmsync.transcripts.commands import programs, runs_tests

_ERROR_CHARS_MAX = 240
# Anything else that fails is usually a probe, or a slip that the agent works round.
_CHECKS = re.compile(
    r"\b(?:build|compile|\w*lint|check|typecheck|vet|clippy|mypy|pyright|tsc|make|mvn|gradlew?"
    r"|rubocop|migrate|deploy)\b"
)
_SETUP = re.compile(r"^(?:cd \S+ *(?:&&|;) *|\w+=\S+ +)+")
_OUTPUT_HANDLING = re.compile(r" +(?:\d?>|\|).*")
_VARYING = re.compile(r"\S*/\S*|\b[0-9a-f]{7,}\b|\d+")
_HARMLESS_ARGUMENTS = {"-v", "-q", "-x", "--verbose", "--quiet", ".", "./...", "-count=1"}
_SEPARATOR = "` fails"


def plain(command: str) -> str:
    """A command without what comes before it or handles its output."""
    return _OUTPUT_HANDLING.sub("", _SETUP.sub("", command.strip()))


def still_failing(turn: Turn) -> list[Failure]:
    """The tests, builds and other checks that had not passed when the turn ended."""
    latest = {plain(failure.command): failure for failure in turn.failures}
    return [
        failure
        for command, failure in latest.items()
        if not failure.fix and _is_check(command)
        if not (turn.tests_passed and runs_tests(command))
    ]


def passes(command: str, turn: Turn, *, same_session: bool) -> bool:
    """Whether a later turn shows that `command` works: it ran, whole or with fewer limits."""
    if any(plain(failure.command) == command for failure in still_failing(turn)):
        return False
    if same_session and turn.tests_passed and runs_tests(command):
        return True
    words = set(command.split())
    worked = [*turn.commands, *(failure.fix for failure in turn.failures)]
    return any(
        _is_check(part) and set(part.split()) - _HARMLESS_ARGUMENTS <= words
        for each in worked
        for part in (plain(each), *map(plain, each.split("&&")))
    )


def described(failure: Failure) -> str:
    error = failure.error[:_ERROR_CHARS_MAX] + "…" * (len(failure.error) > _ERROR_CHARS_MAX)
    return f"`{plain(failure.command)}{_SEPARATOR}" + (f": {error}" if error else ".")


def command_of(description: str) -> str:
    """The command that `described` put in a text."""
    return description.partition(_SEPARATOR)[0].removeprefix("`")


def signature(failure: Failure) -> str:
    """Equal for the same error with the same fix, whatever paths, hashes and numbers it names."""
    error = " ".join(_VARYING.sub("", failure.error).split())
    return f"{error[:100]}\n{plain(failure.fix)}"


def _is_check(command: str) -> bool:
    named = [name for name in programs(command) if not name.startswith(("git ", "gh "))]
    return runs_tests(command) or any(map(_CHECKS.search, named))
