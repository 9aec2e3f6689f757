"""The questions that `hmsync connect` asks when it is given no flags."""

from dataclasses import dataclass

import click

from hmsync.cli.text import dim

_CHOICES = """\
How should this device connect?

  1  It is my first device: start syncing through a relay
  2  I have an invite code, from my other device or from a team
  3  My other devices are lost: use my recovery key
"""
_NO_RELAY = "No relay yet? `hmsync-relay serve --data DIR --port 8750` starts one."
_WORDS_PER_ROW = 6


@dataclass
class Answers:
    """Exactly one of `token`, `code` and `words` says what to do."""

    relay: str | None = None
    token: str | None = None
    code: str | None = None
    words: str | None = None
    name: str | None = None


def ask(given: Answers, earlier: Answers | None) -> Answers:
    """`given` came from flags. After a failure, `earlier` supplies the defaults."""
    answers = Answers(name=given.name)
    if earlier is None:
        click.echo(_CHOICES, err=True)
        choice = click.prompt("Choose", type=click.IntRange(1, 3), default=1, err=True)
    else:
        choice = 2 if earlier.code else 3 if earlier.words else 1
    if choice == 2:
        click.echo(dim("`hmsync invite` prints a code."), err=True)
        answers.code = _prompt("Invite code").rpartition("--code ")[2]  # or the whole command
        return answers
    if choice == 1 and earlier is None:
        click.echo(dim(_NO_RELAY), err=True)
    relay = _prompt("Relay address", (earlier or given).relay)
    answers.relay = _with_scheme(relay)
    if choice == 3:
        answers.words = _prompt("Recovery key (the words, with spaces between them)")
    else:
        answers.token = given.token or _prompt("The relay's sign-up token", hidden=True)
    return answers


def recovery_key_lines(words: str) -> list[str]:
    split = words.split()
    rows = [split[start : start + _WORDS_PER_ROW] for start in range(0, len(split), _WORDS_PER_ROW)]
    return [
        "",
        "Your recovery key:",
        "",
        *("    " + click.style(" ".join(row), bold=True) for row in rows),
        "",
        "Write it down and keep it away from this device. It is the only way back in if you",
        "lose every device, and whoever has it can read your memory. It is not shown again.",
        "",
    ]


def _with_scheme(address: str) -> str:
    if "://" in address:
        return address
    is_here = address.partition(":")[0] in ("localhost", "127.0.0.1")
    return f"{'http' if is_here else 'https'}://{address}"


def _prompt(question: str, default: str | None = None, *, hidden: bool = False) -> str:
    return str(click.prompt(question, default=default, hide_input=hidden, err=True)).strip()
