"""What to say when a command line is not understood."""

import click

# Words that other tools use. The nearest spelling would mislead: for `get` it is `forget`.
_COMMAND_MEANT = {
    word: command
    for command, words in {
        "add": ("remember", "save", "store", "write", "new"),
        "show": ("get", "read", "view", "cat"),
        "search": ("find", "recall", "query", "ask"),
        "edit": ("update", "pin", "tag"),
        "forget": ("delete", "remove", "rm", "erase"),
        "connect": ("join", "login", "recover"),
        "sync": ("push", "pull"),
        "home settings": ("config",),
        "--help": ("help",),
        "--version": ("version",),
    }.items()
    for word in words
}
_NO_SET_UP = "Nothing needs setting up. Start with `hmsync add`, `install` or `connect`."


def explain(error: click.UsageError) -> str:
    path = error.ctx.command_path if error.ctx else "hmsync"
    return f"{_hint(error, path) or error.format_message()} See `{path} --help`."


def _hint(error: click.UsageError, path: str) -> str | None:
    if isinstance(error, click.exceptions.NoSuchCommand) and path == "hmsync":
        if error.command_name in ("init", "setup"):
            return _NO_SET_UP
        if meant := _COMMAND_MEANT.get(error.command_name):
            return f"{error.message} Did you mean `hmsync {meant}`?"
    if isinstance(error, click.NoSuchOption):
        if error.option_name == "--home":
            return "Put `--home DIR` before the command."
        if not error.possibilities and path.split()[-1] in ("add", "search", "context"):
            return f"{error.message} If that is your text, put `--` before it."
    return None
