"""What a shell command was for, and what its output says, without running or fully parsing it."""

import re
from functools import lru_cache

from hmsync.model.exchanges import ERROR_CHARS_MAX, Commit, cleaned

_CHARS_READ = 20_000
_HERE_DOCUMENT = re.compile(r"(<<-? ?['\"]?(\w+)['\"]?[^\n]*)\n.*?(?:^[ \t]*\2\b|\Z)", re.S | re.M)
_TRIMS_OUTPUT = re.compile(r" 2>&1$|(?: 2>&1)? \| (?:tail|head)(?: -n)?(?: -?\d+)?$")
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]|\\.)*+\"""", re.S)
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]|\$\(")
# Words that come before the one that says what a command does.
_LAUNCHERS = re.compile(
    r"sudo|time|timeout|env|xargs|do|then|else|if|while|run|exec|npx|bunx|npm|pnpm|yarn|bun|uvx?"
    r"|poetry|pdm|bundle|mise|make|just|task|rake|python[\d.]*|(?:ba|z)?sh|\d+s?|-.*|\w+=.*"
)
_WITH_SUBCOMMANDS = frozenset(
    {"git", "go", "cargo", "docker", "kubectl", "pip", "brew", "dotnet", "mvn", "gradle", "gradlew"}
    | {"terraform", "swift", "mix", "deno", "flutter", "bazel", "rails"}
)
_LOOKS_AROUND = re.compile(
    r"cd|ls|ll|pwd|cat|bat|head|tail|less|wc|nl|[ef]?grep|rg|ag|find|fd|tree|echo|printf|which|type"
    r"|file|stat|du|df|date|sort|uniq|cut|tr|awk|sed|jq|diff|true|false|sleep|export|set|read|ps"
    r"|for|done|fi|\[+|#.*|basename|dirname|xxd|od|get-(?:content|childitem)|select-string"
    r"|git (?:status|diff|log|show|blame|grep|branch|remote|add|fetch|reflog|[a-z]+-(?:parse|list"
    r"|files|tree|file|base|ref|remote))|gh \w+ (?:view|list|diff|checks|status)"
)
_WRITES = re.compile(r"\bsed +-\w*i|(?<![\d&=-])>>? *(?!/dev/null)[\w./~]|\bbranch +-[dDmM]")
_TESTS = re.compile(
    r"(?:\w+ )?tests?(?:[:_-].*)?|(?:py|vi|c|phpunit|unit)test|jest|mocha|rspec|phpunit|tox|nox"
    r"|playwright|cargo nextest|run[_-]?tests?(?:\.\w+)?"
)
# A pipe into `tail` hides a run's exit code, so its output has to tell.
_TESTS_FAILED = re.compile(
    r"^\s{0,8}(?:--- FAIL|FAIL(?:ED)?\b|not ok\b)|\b[1-9]\d{0,5} (?:failed|failing|failures?)\b"
    r"|\btask failed|\[build failed\]|test result: FAILED",
    re.M,
)
_TESTS_PASSED = re.compile(r"^\s{0,8}(?:ok|OK|PASS(?:ED)?|--- PASS)\b|\b\d+ pass(?:ed|ing)\b", re.M)
_FILTERED = re.compile(r"\| *(?:[ef]?grep|rg|head|wc|awk|sed)\b")
# Arguments that choose some tests of a suite: by a pattern, or by a path.
_CHOICE = re.compile(
    r" (?:-run|-[kmt]|--(?:filter|grep|tests?|testNamePattern))[ =]['\"]?([^\s'\"$]+)"
    r"| (?:\./)?(\w[^\s=]*?[/.:]\w[^\s=]*?)(?:/\.\.\.|/)?(?= |$)"
)
_PART = re.compile(r"""(?:'[^']*+'|"[^"]*+"|>&|[^&|;\n])+""")
_ERROR_LINE = re.compile(
    r"(?i:error|\bfail|fatal|panic|exception|denied|not found|no such|cannot|can't|undefined"
    r"|conflict|unexpected|invalid|timed out|refused)|\w:\d+:"
)
_NOT_AN_ERROR = re.compile(r"(?i:exit code:? \d+$)|ok\s|\?\s|=== |--- PASS|PASS\b|hint: |FAIL$")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_COMMIT = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,40})\] (.+)", re.M)


def essence(command: str) -> str:
    """A command less its here-documents, which hold files' contents, and a last `| tail`."""
    return _TRIMS_OUTPUT.sub("", _HERE_DOCUMENT.sub(r"\1", cleaned(command, _CHARS_READ)))


@lru_cache(maxsize=256)
def programs(command: str) -> tuple[str, ...]:
    """What each part of a command does, such as `git push` or `pytest`, unless it only looks."""
    parts = _SEPARATOR.split(_QUOTED.sub("''", command).replace("\\\n", " "))
    named = [(_program(part), part) for part in parts]
    return tuple(
        name
        for name, part in named
        if name and (_WRITES.search(part) or not _LOOKS_AROUND.fullmatch(name))
        # The shell's own `test -f x` is no run of tests.
        if not part.lstrip().startswith("test ")
    )


def runs_tests(command: str) -> bool:
    return any(map(_TESTS.fullmatch, programs(command)))


def suite_runs(command: str) -> list[str]:
    """The parts of a command that run tests."""
    parts = (part.strip().removesuffix(" 2>&1") for part in _PART.findall(command))
    return list(filter(runs_tests, parts))


def covers(retry: str, command: str) -> bool:
    """False if `retry` chooses other tests than `command` ran, or fewer."""
    chosen = _choices(command)
    return all(any(each.startswith(choice) for each in chosen) for choice in _choices(retry))


def did_tests_fail(command: str, output: str) -> bool | None:
    """Of a run that exited well. None if a filter has hidden the result."""
    output = _COLOUR.sub("", output[-_CHARS_READ:])
    if _TESTS_FAILED.search(output):
        return True
    return None if _FILTERED.search(command) and not _TESTS_PASSED.search(output) else False


def error_in(output: str) -> str:
    """The lines that name the error, or else the last ones."""
    lines = map(str.strip, cleaned(output, _CHARS_READ).splitlines())
    said = [line for line in dict.fromkeys(lines) if line and not _NOT_AN_ERROR.match(line)]
    telling = [line for line in said if _ERROR_LINE.search(line)]
    return cleaned(" | ".join(telling or said[-4:]), ERROR_CHARS_MAX)


def commits_in(command: str, output: str) -> list[Commit]:
    """Those that git reports having made, unless in a repository made for a trial."""
    if "git" not in command or "git init" in command or "Shell cwd was reset" in output:
        return []
    return [Commit(hash, cleaned(subject)) for hash, subject in _COMMIT.findall(output)]


def _choices(command: str) -> set[str]:
    arguments = (run[max(run.find("test"), 0) :] for run in suite_runs(command))
    return {name or path for each in arguments for name, path in _CHOICE.findall(each)}


def _program(part: str) -> str:
    words = [word.lower() for word in part.strip("(){} \t").split()]
    names = [word if "=" in word else word.rstrip("/").rpartition("/")[2] for word in words]
    start = next((i for i, name in enumerate(names) if not _LAUNCHERS.fullmatch(name)), None)
    if start is None:
        return next((name for name in names if name in ("make", "just", "yarn")), "")
    name = names[start]
    rest = [
        word for word in words[start + 1 :] if word.replace("-", "").isalpha() and word[0] != "-"
    ]
    return " ".join([name, *rest[: 2 if name == "gh" else name in _WITH_SUBCOMMANDS]])
