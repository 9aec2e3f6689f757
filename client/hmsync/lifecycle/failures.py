"""Reads a turn's failed commands: which are worth tracking, and when one has passed. Pure."""

import re

from hmsync.model.exchanges import Failure, Turn
from hmsync.transcripts.commands import programs, runs_tests

_ERROR_CHARS_MAX = 240
# Anything else that fails is usually a probe, or a slip that the agent works round.
_CHECKS = re.compile(
    r"(lint|\b(?:build|compile|check|typecheck|vet|clippy|mypy|pyright|tsc|make|mvn|gradlew?"
    r"|rubocop|migrate|deploy))\b"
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
    passed = _passed_checks(turn) if latest else set()
    return [each for command, each in latest.items() if not each.fix and _checks(command) - passed]


def passes(command: str, turn: Turn, *, same_session: bool) -> bool:
    """Whether a later turn shows that `command` works: it ran, whole or with fewer limits.

    In the session that saw it fail, any check of the same sort will do.
    """
    if any(plain(failure.command) == command for failure in still_failing(turn)):
        return False
    if same_session and _checks(command) <= _passed_checks(turn):
        return True
    words = set(command.split())
    return any(
        _checks(part) and set(part.split()) - _HARMLESS_ARGUMENTS <= words
        for each in _worked(turn)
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


def _checks(command: str) -> set[str]:
    """The sorts of check that a command runs, such as "test" and "lint"."""
    named = [name for name in programs(command) if not name.startswith(("git ", "gh "))]
    return {*_CHECKS.findall(" ".join(named)), *["test"] * runs_tests(command)}


def _passed_checks(turn: Turn) -> set[str]:
    """Tests count only by their last run, which is the one order that a turn records."""
    sorts = {sort for command in _worked(turn) for sort in _checks(command)} - {"test"}
    return sorts | {"test"} if turn.tests_passed else sorts


def _worked(turn: Turn) -> list[str]:
    return [*turn.commands, *(failure.fix for failure in turn.failures)]
